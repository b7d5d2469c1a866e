// Runs a scenario as if each rank had a core, on a machine that may have few.
#pragma once

#include <boost/test/unit_test.hpp>

#include "tests/support/job.hpp"

namespace troupe::test {

/// `scenario` is the program's name and its arguments.
inline void play_on_many_cores(command scenario, int ranks, int deaths = 0, command flags = {}) {
  scenario[0] = program(scenario[0]);
  flags.insert(flags.end(), {"--bind-to", "none", "-n", std::to_string(ranks)});
  flags.insert(flags.end(), scenario.begin(), scenario.end());
  command words = mpiexec(flags);
  words.insert(words.begin(), {"env", "LD_PRELOAD=" + built("tests/libmany_processors.so")});
  const ending result = run(words);
  BOOST_TEST(
      (result.status == 0 && occurrences(result.out, "PASS\n") == static_cast<std::size_t>(ranks - deaths)),
      flags.front() << ' ' << scenario[1] << ": " << result);
}

}  // namespace troupe::test
