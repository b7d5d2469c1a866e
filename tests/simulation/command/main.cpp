// simulate: runs seeds, or replays one. docs/reliability.md says how.
#include <fmt/core.h>

#include <cstdio>

#include "model/settings.hpp"
#include "os/text.hpp"
#include "tests/simulation/programs/imaged_job.hpp"
#include "tests/simulation/trial/scale.hpp"
#include "tests/simulation/trial/trial.hpp"

namespace {

using namespace troupe;
using namespace troupe::simulation;

constexpr const char* usage = R"(usage: simulate run FIRST COUNT   runs that many seeds, until one goes wrong
       simulate trace SEED        runs one, and prints all that happens
       simulate detached FIRST COUNT, simulate trace-detached SEED   the same, for detached jobs
       simulate images FIRST COUNT   runs seeds of a job under --heal, until one goes wrong
       simulate scale HOSTS RANKS [FAN_OUT]   measures a job with that many ranks on each host
)";

int number_in(const std::string& word, int least) {
  const auto number = os::to_number(word, least, INT32_MAX);
  if (!number)
    throw std::invalid_argument(fmt::format("'{}' is not a number from {} on", os::printable(word), least));
  return *number;
}

int report(const tally& total) {
  fmt::print(
      "{} runs, {} steps, {} processes, {} faults, {} deaths, {} lost hosts, {} recoveries, {} takeovers, "
      "{} added hosts, {} drained hosts, {} with connected jobs, {} splits, fingerprint {:016x}\n",
      total.runs, total.steps, total.processes, total.faults, total.failures, total.hosts_lost,
      total.recoveries, total.takeovers, total.hosts_added, total.hosts_drained, total.connections,
      total.splits, total.fingerprint);
  if (!total.problem.empty()) fmt::print("{}\n", total.problem);
  return total.problem.empty() ? 0 : 1;
}

int report(const std::vector<cost>& costs) {
  fmt::print(
      "| Event | Messages | Rounds | Job supervisor | Busiest node supervisor |\n|---|--:|--:|--:|--:|\n");
  const auto text = [](const load& work) {
    return fmt::format("{} ({:.1f} kB)", work.messages(), static_cast<double>(work.bytes) / 1e3);
  };
  for (const cost& each : costs)
    fmt::print("| {} | {} | {} | {} | {} |\n", each.event, each.messages, each.rounds, text(each.job),
               text(each.busiest_node));
  return 0;
}

int run_imaged_jobs(std::uint64_t first, std::uint64_t count) {
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    if (const std::string problem = imaged_job(seed).run(); !problem.empty())
      return fmt::print("seed {}: {}\n", seed, problem), 1;
  }
  return fmt::print("{} runs\n", count), 0;
}

void print_line(const std::string& line) {
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

}  // namespace

int main(int count, char** arguments) try {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  if (words.size() == 3 && words[0] == "run")
    return report(run_seeds(number_in(words[1], 0), number_in(words[2], 1)));
  if (words.size() == 3 && words[0] == "detached")
    return report(run_seeds(number_in(words[1], 0), number_in(words[2], 1), {}, job_kind::detached));
  if (words.size() == 2 && words[0] == "trace-detached")
    return report(run_seeds(number_in(words[1], 0), 1, print_line, job_kind::detached));
  if (words.size() == 3 && words[0] == "images")
    return run_imaged_jobs(number_in(words[1], 0), number_in(words[2], 1));
  if (words.size() == 2 && words[0] == "trace")
    return report(run_seeds(number_in(words[1], 0), 1, print_line));
  if ((words.size() == 3 || words.size() == 4) && words[0] == "scale")
    return report(
        measure(number_in(words[1], 2), number_in(words[2], 1),
                words.size() == 4 ? number_in(words[3], 1) : definition_of(setting::fan_out).initial));
  std::fputs(usage, stderr);
  return 2;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "simulate: %s\n", problem.what());
  return 2;
}
