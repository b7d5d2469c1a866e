// Runs what a user would type.
#pragma once

#include "tests/support/job.hpp"

namespace troupe::test {

/// A bash script that ends at the first failure. It runs in an empty folder, with the build tree in $BUILT
/// and first in its PATH, and the source tree in $SOURCE.
inline command steps(const std::string& script) {
  const char* const preamble = R"sh(
    set -euo pipefail
    export BUILT=${1%/} SOURCE=${2%/} PATH=$1/bin:$PATH
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch"
  )sh";
  return {"bash", "-c", preamble + script, "steps", built(""), source("")};
}

}  // namespace troupe::test
