// Scripts for the tests of Slurm and of other launchers.
#pragma once

#include "tests/support/cluster.hpp"

namespace troupe::test {

/// Runs on node1 of three hosts, with the samples in its PATH. It ends at the first check that fails.
inline void check_launches(const std::string& script, bool with_slurm, const command& variables = {}) {
  const std::string functions = R"sh(
    cd /run/cluster; PATH=$PATH:$1/../samples
    fail() { echo "$*"; tail -n 30 out err; exit 1; }
    same() { [ "$1" = "$2" ] || fail "'$1' is not '$2'"; }
    count() { cat out err | grep -c -- "$1"; }
    says() { [ $(count "$1") != 0 ] || fail "nothing says '$1'"; }
    await() { until eval "$1"; do ((SECONDS < 100)) || fail "never: $1"; sleep 0.02; done; }
    # gives STATUS COMMAND..., where STATUS may be a pattern
    gives() { "${@:2}" >out 2>err </dev/null; local status=$?; [[ $status == $1 ]] || fail "${*:2} gave $status"; }
    places() { gives 0 "$@"; sed -n 's/^place //p' out | sort | xargs; }
    place="surroundings print_the_place"
    nothing_is_left() {
      for host in node1 node2 node3; do await "! ssh -n $host pgrep -r D,R,S,T 'troupe\|srun' >/dev/null"; done
    }
    )sh";
  command words{"env"};
  words.insert(words.end(), variables.begin(), variables.end());
  for (std::string& word : on_hosts(3, functions + script, with_slurm)) words.push_back(std::move(word));
  const ending result = run(words);
  BOOST_TEST(result.status == 0, result);
}

}  // namespace troupe::test
