#include "tools/mpiexec/options/rank_file.hpp"

#include <fmt/core.h>

#include "os/text_file.hpp"

namespace troupe::mpiexec {
namespace {

struct rank_line {
  std::string host;
  std::vector<spawner::core_choice> cores;
};

/// Such as "1-2", "0:1,3", "1:*" or "0:0;1:0".
std::vector<spawner::core_choice> cores_in(const std::string& text) {
  std::vector<spawner::core_choice> choices;
  const auto numbers_or_all = [](const std::string& list) {
    return list == "*" ? std::vector<std::uint32_t>{} : numbers_in(list);
  };
  for (const std::string& part : os::split(text, ";")) {
    const auto colon = part.find(':');
    if (colon == std::string::npos) {
      choices.push_back({std::nullopt, numbers_or_all(part)});
      continue;
    }
    for (const std::uint32_t package : numbers_in(part.substr(0, colon)))
      choices.push_back({package, numbers_or_all(part.substr(colon + 1))});
  }
  if (choices.empty()) refuse(text, "like 1-2 or 0:1,3");
  return choices;
}

std::map<std::int32_t, rank_line> lines_of(const std::string& path) {
  std::map<std::int32_t, rank_line> lines;
  os::for_each_line(os::read_text_file(path, "rankfile"), path, [&](const std::string& line) {
    const auto words = os::split(line.substr(0, line.find('#')), " \t=");
    if (words.empty()) return;
    const auto rank =
        words.size() < 3 ? std::nullopt : os::to_number(words[1], 0, protocol::max_world_size - 1);
    const bool has_cores = words.size() > 4 && is_among(os::lower_case(words[3]), "slot slots");
    if (!rank || os::lower_case(words[0]) != "rank" || (words.size() > 3 && !has_cores))
      refuse(line, "like rank 0=node1 slot=1:0-2");
    const std::string cores = has_cores ? os::join({words.begin() + 4, words.end()}, "") : "*";
    if (!lines.try_emplace(*rank, rank_line{words[2], cores_in(cores)}).second)
      throw std::invalid_argument(fmt::format("rank {} has a line already", *rank));
  });
  return lines;
}

/// Whatever else was said of the order of hosts, the file says all.
void follow_sequence(draft& to, const std::string& source) {
  std::int64_t ranks = 0;
  for (const auto& each : to.job.first_world.programs) ranks += std::max(each.program.count, 1);
  if (ranks > std::ssize(to.hosts.sequence))
    throw std::invalid_argument(fmt::format("{} has no host for rank {}", source, to.hosts.sequence.size()));
  spawner::placement_policy& policy = to.policy();
  if (policy.per_host > 0 || policy.per_part > 0 || policy.cores_each > 1 ||
      policy.map_by != spawner::mapping::slot)
    throw std::invalid_argument(fmt::format("{} places each rank, so give no other mapping", source));
  policy.ranking = {};
}

}  // namespace

void read_rank_file(draft& to) {
  const std::string& path = to.placement.rank_file;
  spawner::binding_policy& binding = to.policy().binding;
  const bool binds = binding.manner != spawner::binding_policy::kind::none;
  if (binds) binding = {spawner::binding_policy::kind::rank_file};
  to.hosts.sequence.clear();
  for (auto& [rank, line] : lines_of(path)) {
    if (rank != std::ssize(to.hosts.sequence))
      throw std::invalid_argument(fmt::format("{} has no host for rank {}", path, to.hosts.sequence.size()));
    to.hosts.sequence.push_back(line.host);
    if (binds) binding.rank_file.push_back(std::move(line.cores));
  }
  follow_sequence(to, path);
}

void read_sequence(draft& to, const std::string& path) {
  const section& first = to.sections[0];
  const auto listed =
      path.empty() ? first.host_file : spawner::read_host_file(path, spawner::bare_host::one_slot);
  to.hosts.sequence.clear();
  for (const spawner::host_entry& host : listed)
    to.hosts.sequence.push_back(host.user.empty() ? host.name : host.user + "@" + host.name);
  if (listed.empty()) to.hosts.sequence = first.named_hosts;
  if (to.hosts.sequence.empty())
    throw std::invalid_argument("mapping by seq needs a list: give --hostfile, or seq:file=NAME");
  follow_sequence(to, path.empty() ? "the list of hosts" : path);
}

}  // namespace troupe::mpiexec
