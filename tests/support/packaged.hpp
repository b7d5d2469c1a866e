// The precondition of tests that run packaged Python programs.
#pragma once

#include <unistd.h>

#include <boost/test/unit_test.hpp>

#include "tests/support/job.hpp"

namespace troupe::test {

inline boost::test_tools::assertion_result has_mpi4py(boost::unit_test::test_unit_id /*test*/) {
  boost::test_tools::assertion_result found(::access(built("packaged-openmpi/bin/python").c_str(), X_OK) ==
                                            0);
  found.message() << "scripts/test installs mpi4py only where there is micromamba";
  return found;
}

}  // namespace troupe::test
