// Shell functions for a job of mpiexec --detach=job, on test hosts. They take the place of those for --heal.
#pragma once

#include "tests/support/healed_job.hpp"

namespace troupe::test {

inline const std::string detached_job_functions = R"sh(
  export ATTEMPTS=$PWD/attempts
  ln -sf job/stdout out; ln -sf job/stderr err
  # detach HOST ARGUMENT...: the job's first supervisor is on that host.
  detach() {
    rm -rf job attempts first second third end; mkdir attempts
    local words=(env PATH="$PATH" GATES="$GATES" ATTEMPTS="$ATTEMPTS" mpiexec --detach=job --failure-timeout 1.5 "${@:2}")
    if [ $1 = "$HOSTNAME" ]; then "${words[@]}"; else ssh -n $1 "cd ${PWD@Q}; ${words[*]@Q}"; fi
  }
  await() { until eval "$1"; do [ ! -e job/status ] && ((SECONDS < 100)) || { eval "$1"; return; }; sleep 0.01; done; }
  checkpoint() { troupe checkpoint job "$@" >/dev/null; }
  ends_with() { await '[ -e job/status ]'; same "$(cat job/status)" $1; same "$(count 'FAIL at' out)" 0; }
  supervisor() { troupe tree job --json | jq -r ".$1"; }
  kill_supervisor() { ssh -n "$(supervisor host)" kill -${1:-KILL} "$(supervisor pid)"; }
  # clean HOST...: waits until nothing of the job is left there.
  clean() {
    for host; do
      until [ "$(processes $host 'troupe|mpiexec|failover|healing|saved_mpi')" = 0 ]; do
        ((SECONDS < 100)); sleep 0.05
      done
    done
    [ ! -e job/status ] || same "$(ls job | xargs)" 'journal status stderr stdout'
  }
  agreeing() { await "grep -q '^$1 ranks agree' out"; }
  # ends_agreed RANKS
  ends_agreed() { agreeing $1; pass end; ends_with 0; same "$(grep ^digest out | uniq -c | awk '{ print $1 }')" $1; }
)sh";

inline void check_detached_job(int hosts, const std::string& script) {
  check_healed_job_on_hosts(hosts, detached_job_functions + script);
}

}  // namespace troupe::test
