// Shell scripts that start a job, and look at it with `troupe`.
#pragma once

#include "tests/support/cluster.hpp"

namespace troupe::test::inspection_script {

/// `start ARGUMENT...` runs a job of four ranks until the script ends, and sets `job` once they are ready.
inline const std::string preamble = R"--(cd "$(mktemp -d)"; exec 2>&1
  trap 'kill $(jobs -p) 2>/dev/null; wait; rm -rf "$PWD"' EXIT
  await() { for ((end = SECONDS + 60; SECONDS < end;)); do eval "$*" && return; sleep 0.05; done; echo "never: $*"; exit 1; }
  start() { : >out; mpiexec "$@" >>out 2>err & job=$!; await '[ $(grep -c ready out) = 4 ]'; }
  ranks() { troupe tree "$@" --json | jq -c "[.. | objects | select(.kind == \"rank\")] | map($field)"; }
)--";

inline command here(const std::string& script) {
  return {"bash",   "-c",         "PATH=$1:$2:$PATH\n" + preamble + script,
          "script", built("bin"), built("tests/programs")};
}

inline void expect_all(const ending& result, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts)
    BOOST_TEST(contains(result.out, part), part << " is not in " << result);
  BOOST_TEST(!contains(result.out, "never: "), result);
}

}  // namespace troupe::test::inspection_script
