// Shell functions that lead a program of tests/programs/images through its gates, under mpiexec --heal.
#pragma once

#include "tests/support/cluster.hpp"
#include "tests/support/steps.hpp"

namespace troupe::test {

/// The job's output goes to the files `out` and `err`, and is shown if the script fails.
inline const std::string healed_job_functions = R"sh(
  set -Eeuo pipefail
  export GATES=$PWD
  job=
  trap 'echo "failed: $BASH_COMMAND"; tail -n 40 out err; [ -z "$job" ] || kill -KILL $job; exit 1' ERR

  # Only the test takes checkpoints.
  start() { : >out; mpiexec --heal --checkpoint-every 1000 "$@" <&0 >out 2>err & job=$!; }
  # The limit turns a hang into a failure that shows the job's output.
  await() {
    until eval "$1"; do
      kill -0 $job 2>/dev/null && ((SECONDS < 100)) || { eval "$1"; return; }
      sleep 0.01
    done
  }
  count() { grep -c -F -- "$1" "$2" || true; }
  # processes HOST PATTERN
  processes() { ssh -n $1 ps -e -o stat=,comm= | grep -c -E "^[^Z].* ($2)" || true; }
  # reach GATE [TIMES]
  reach() { await "[ \$(count 'at $1' out) -ge ${2:-1} ]"; }
  pass() { touch "$@"; }
  checkpoint() { troupe checkpoint $job "$@" >/dev/null; }
  # It must be on this host.
  kill_rank() { troupe kill $job --rank $1 >/dev/null; }
  restored() { await "[ \$(troupe events $job | count 'are restored' -) -ge ${1:-1} ]"; }
  ends_with() { local status=0; wait $job || status=$?; job=; same $status "$1"; }
  same() { [ "$1" = "$2" ] || { echo "'$1' is not '$2'"; false; }; }
  says() { grep -q -E -- "$1" "${2:-err}" || { echo "${2:-err} lacks '$1':"; head -c 2000 "${2:-err}"; false; }; }
  fails() { if "$@" 2>refusal; then false; fi; }

  to_second_gate() { reach first; checkpoint; pass first; reach second; }
  # The ranks have come to the second gate again, and not by way of the program's start.
  ends_healed() {
    reach second 2; pass second third; ends_with 0
    says 'going back .* to checkpoint'
    same "$(count 'at first' out)" 1
  }
  survives() { start "$@"; to_second_gate; kill_rank 0; ends_healed; }
)sh";

inline void check_script(const command& script) {
  const ending result = run(script);
  BOOST_TEST(result.status == 0, result);
}

inline void check_healed_job(const std::string& script) {
  check_script(steps("PATH=$BUILT/tests/programs:$PATH\n" + healed_job_functions + script));
}

inline void check_healed_job_on_hosts(int count, const std::string& script) {
  check_script(on_hosts(count, "cd /run/cluster\n" + healed_job_functions + script));
}

}  // namespace troupe::test
