#include "tools/join/direct_job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "inspection/journal/journal_file.hpp"
#include "os/host.hpp"
#include "os/text.hpp"
#include "tools/mpiexec/command_line.hpp"

namespace troupe::join {
namespace {

constexpr const char* options_variable = "TROUPE_DIRECT_OPTIONS";

/// Those of mpiexec's that do not depend on who starts the ranks. Each takes one value.
std::vector<std::string> given_options() {
  const std::vector<std::string> allowed{"--with-ft", "--timeout",   "--journal",   "--chaos",
                                         "--seed",    "--interface", "--port-range"};
  auto words = os::shell_split(os::variable(options_variable).value_or(""));
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string name = word->substr(0, word->find('='));
    if (std::ranges::count(allowed, name) == 0)
      throw std::invalid_argument(
          fmt::format("{} has {}, but takes only {}", options_variable, name, os::join(allowed, ", ")));
    if (name == *word && ++word == words.end())
      throw std::invalid_argument(fmt::format("{} in {} needs a value", name, options_variable));
  }
  return words;
}

void list_hosts(const std::vector<task_card>& tasks, direct_job& job) {
  spawner::host_list hosts;
  std::map<std::uint64_t, protocol::host_index> indices;
  std::map<std::string, int> namesakes;
  for (const task_card& task : tasks) {
    const auto [entry, is_new] = indices.try_emplace(task.host_identity, hosts.size());
    if (is_new) {
      const int number = ++namesakes[task.host_name];
      hosts.push_back(
          {.name = number == 1 ? task.host_name : fmt::format("{}#{}", task.host_name, number), .slots = 0});
      job.host_identities.push_back(task.host_identity);
    }
    ++*hosts[entry->second].slots;
    job.request.direct->host_of_rank.push_back(entry->second);
  }
  if (hosts.size() > protocol::max_hosts) spawner::refuse_more_hosts();
  job.request.first_world.programs[0].hosts = std::move(hosts);
}

void list_programs(const std::vector<task_card>& tasks, std::vector<spawner::program_request>& programs) {
  const spawner::program_request pattern = std::exchange(programs, {})[0];
  for (std::int32_t appnum = -1; const task_card& task : tasks) {
    if (std::exchange(appnum, task.appnum) != task.appnum) {
      protocol::program& added = programs.emplace_back(pattern).program;
      added.arguments = task.arguments.empty() ? tasks[0].arguments : task.arguments;
      added.count = 0;
    }
    ++programs.back().program.count;
  }
}

}  // namespace

direct_job describe_job(const std::vector<task_card>& tasks) {
  mpiexec::invocation given = mpiexec::parse_for_running_ranks(given_options());
  direct_job job{.request = std::move(given.job)};
  supervisor::job_request& request = job.request;
  request.direct = std::make_shared<supervisor::direct_launch>();
  request.settings.job = os::random_number() % (1U << job_bits);
  request.settings.launcher_signals_ranks = true;
  request.agents.secret = auth::make_secret();
  list_hosts(tasks, job);
  list_programs(tasks, request.first_world.programs);
  if (job.host_identities.size() > 1) request.direct->port = auth::open_port(request.settings.network);
  if (given.journal) job.journal = inspection::create_journal(*given.journal);
  request.inspection.journal_file = job.journal.get();
  return job;
}

}  // namespace troupe::join
