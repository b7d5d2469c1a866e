// Runs a test's script on this host.
#pragma once

#include "tests/support/job.hpp"

namespace troupe::test {

/// With Troupe's commands in its PATH, in a directory of its own.
inline command script(const std::string& text) {
  return {"bash", "-c", "PATH=$1:$PATH; cd \"$(mktemp -d)\"; trap 'rm -rf \"$PWD\"' EXIT\n" + text, "script",
          built("bin")};
}

}  // namespace troupe::test
