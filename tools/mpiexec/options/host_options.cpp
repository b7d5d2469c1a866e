#include "tools/mpiexec/options/host_options.hpp"

#include <fmt/core.h>

#include <set>

#include "actors/spawner/hosts/batch_hosts.hpp"
#include "actors/supervisor/job/host_discovery.hpp"
#include "os/host.hpp"

namespace troupe::mpiexec {
namespace {

using spawner::host_entry;
using spawner::host_list;

void append(host_list& all, const host_list& more) { all.insert(all.end(), more.begin(), more.end()); }

batch_system system_in(std::string_view name) {
  return choose<batch_system>(name, {{"slurm", batch_system::slurm},
                                     {"pbs tm", batch_system::pbs},
                                     {"lsf", batch_system::lsf},
                                     {"sge gridengine", batch_system::grid_engine},
                                     {"user", batch_system::none}});
}

batch_system surrounding_system() {
  // Slurm comes first, since its wrappers for the others set their variables too.
  if (os::variable("SLURM_JOB_ID")) return batch_system::slurm;
  if (spawner::is_under_pbs()) return batch_system::pbs;
  if (spawner::is_under_lsf()) return batch_system::lsf;
  return spawner::is_under_grid_engine() ? batch_system::grid_engine : batch_system::none;
}

host_list allocation_of(batch_system system) {
  switch (system) {
    case batch_system::slurm: return spawner::slurm_allocation();
    case batch_system::pbs: return spawner::pbs_allocation();
    case batch_system::lsf: return spawner::lsf_allocation();
    case batch_system::grid_engine: return spawner::grid_engine_allocation();
    default: return {};
  }
}

host_list default_hosts(const draft& to) {
  if (const auto& file = to.hosts.default_file) return spawner::read_host_file(file->first, file->second);
  host_list allocated = allocation_of(allocating_system(to));
  return allocated.empty() ? host_list{{os::host_name()}} : allocated;
}

/// The hosts of a list, found by their place in it or by name.
class host_finder {
public:
  explicit host_finder(host_list hosts) {
    spawner::normalise_names(hosts);
    for (const host_entry& host : hosts) {
      if (by_name_.try_emplace(os::lower_case(host.name), distinct_.size()).second) distinct_.push_back(host);
    }
    for (std::size_t index = 0; index < distinct_.size(); ++index)
      by_name_.try_emplace(without_domain(distinct_[index].name), index);
  }

  /// Such as "+n2" or "+n2:4".
  [[nodiscard]] host_entry at(const std::string& word) const {
    const std::size_t colon = std::min(word.find(':'), word.size());
    const auto place = os::to_number(word.substr(2, colon - 2), 0, std::ssize(distinct_) - 1);
    if (!place) refuse(word, fmt::format("a host from +n0 to +n{}", distinct_.size() - 1));
    host_entry found = distinct_[*place];
    found.slots = colon == word.size() ? 1 : count_in(word.substr(colon + 1));
    return found;
  }

  /// Either may have the name without its domain.
  [[nodiscard]] const host_entry* find(const host_entry& wanted) const {
    if (const auto* listed = find(os::lower_case(wanted.name))) return listed;
    host_list one{wanted};
    spawner::normalise_names(one);
    if (const auto* listed = find(os::lower_case(one[0].name))) return listed;
    const auto* listed = find(without_domain(wanted.name));
    return listed != nullptr && listed->name.find('.') == std::string::npos ? listed : nullptr;
  }

private:
  static std::string without_domain(const std::string& name) {
    const bool is_address = name.find_first_not_of("0123456789.") == std::string::npos;
    return os::lower_case(is_address ? name : name.substr(0, name.find('.')));
  }

  [[nodiscard]] const host_entry* find(const std::string& key) const {
    const auto found = by_name_.find(key);
    return found == by_name_.end() ? nullptr : &distinct_[found->second];
  }

  host_list distinct_;
  std::map<std::string, std::size_t> by_name_;
};

/// `words` choose among `listed`. Without such a list they may name any host.
host_list resolve(const draft& to, const std::vector<std::string>& words, const host_list& listed) {
  const auto pool = [&] { return listed.empty() ? default_hosts(to) : listed; };
  if (words[0].starts_with("!^")) {
    const host_finder unwanted(spawner::parse_host_list(os::join(words, ",").substr(2)));
    host_list rest = pool();
    std::erase_if(rest, [&](const host_entry& host) { return unwanted.find(host) != nullptr; });
    if (rest.empty())
      throw std::invalid_argument(fmt::format("without {} no host is left", os::join(words, ",").substr(2)));
    return rest;
  }
  const auto is_relative = [](const std::string& word) {
    return word.starts_with("+n") || word.starts_with("+N");
  };
  const host_finder known(std::ranges::any_of(words, is_relative) ? pool() : listed);
  host_list hosts;
  std::set<const host_entry*> seen;
  for (const std::string& word : words) {
    host_entry& host =
        hosts.emplace_back(is_relative(word) ? known.at(word) : spawner::parse_host_list(word)[0]);
    if (listed.empty()) continue;
    const host_entry* found = known.find(host);
    if (found == nullptr)
      throw std::invalid_argument(fmt::format("{} is not in the list of hosts", host.name));
    host.name = found->name;
    if (host.user.empty()) host.user = found->user;
    host.port = found->port;
    if (seen.insert(found).second) host.max_slots = found->max_slots;
  }
  return hosts;
}

void choose_hosts(draft& to) {
  auto& programs = to.job.first_world.programs;
  for (std::size_t index = 0; const section& own : to.sections) {
    const host_list& file = own.host_file.empty() ? to.sections[0].host_file : own.host_file;
    programs[index++].hosts = own.named_hosts.empty() ? file : resolve(to, own.named_hosts, file);
  }
  if (!to.job.discovery_command.empty())
    to.job.discovered_hosts = supervisor::discover_hosts(to.job.discovery_command);
  append(programs[0].hosts.empty() ? programs[0].hosts : to.job.spare_hosts, to.job.discovered_hosts);
  if (!to.hosts.sequence.empty()) {
    host_list sequence = resolve(to, to.hosts.sequence, programs[0].hosts);
    for (host_entry& host : sequence) host.slots = 1;
    for (auto& each : programs) each.hosts = sequence;
  }
  if (programs[0].hosts.empty()) programs[0].hosts = default_hosts(to);
  for (auto& each : programs) {
    if (each.hosts.empty()) each.hosts = programs[0].hosts;
  }
}

}  // namespace

void name_hosts(draft& to, values given) {
  const auto words = os::split(given[0], ", \t\r\n");
  if (words.empty()) refuse(given[0], "a list of hosts");
  std::ranges::copy(words, std::back_inserter(to.current_section().named_hosts));
}

void add_host_file(draft& to, const std::string& path, spawner::bare_host meaning) {
  if (to.is_reading_variables()) {
    to.hosts.default_file = {path, meaning};
  } else {
    append(to.current_section().host_file, spawner::read_host_file(path, meaning));
  }
}

void add_host_ranges(draft& to, values given) try {
  append(to.current_section().host_file, spawner::parse_slurm_hosts(given[0], ""));
} catch (const std::invalid_argument&) {
  refuse(given[0], "like node[01-04],gpu1");
}

void read_rank_map(draft& to, values given) {
  to.hosts.sequence.clear();
  for (const std::uint32_t place : numbers_in(given[0]))
    to.hosts.sequence.push_back(fmt::format("+n{}", place));
}

void choose_allocation(draft& to, values given) {
  if (given[0].starts_with('^')) {
    if (names_surrounding_system(given[0].substr(1))) to.hosts.allocation = batch_system::none;
    return;
  }
  const batch_system chosen = system_in(given[0]);
  if (chosen == batch_system::none || !allocation_of(chosen).empty()) {
    to.hosts.allocation = chosen;
  } else if (!to.is_reading_variables()) {  // A site's variables are set on its login hosts too.
    throw std::invalid_argument("mpiexec is not in an allocation of " + given[0]);
  }
}

bool names_surrounding_system(std::string_view list) {
  return std::ranges::any_of(os::split(list, ","), [](const std::string& name) {
    return is_among(name, "slurm pbs tm lsf sge gridengine") && system_in(name) == surrounding_system();
  });
}

batch_system allocating_system(const draft& to) {
  return to.hosts.allocation ? *to.hosts.allocation : surrounding_system();
}

void complete_hosts(draft& to) {
  choose_hosts(to);
  auto& programs = to.job.first_world.programs;
  // As one list, so that a host has one spelling in all programs.
  host_list all;
  for (const auto& each : programs) append(all, each.hosts);
  append(all, to.job.spare_hosts);
  spawner::normalise_names(all);
  auto next = all.begin();
  for (auto& each : programs) {
    for (auto& host : each.hosts) host = *next++;
  }
  to.job.spare_hosts.assign(next, all.end());
  if (!to.hosts.skips_this_host) return;
  if (!to.hosts.sequence.empty())
    throw std::invalid_argument("--nolocal cannot change a list that places each rank");
  for (auto& each : programs) {
    std::erase_if(each.hosts, [](const host_entry& host) { return host.name == os::host_name(); });
    if (each.hosts.empty()) throw std::invalid_argument("--nolocal leaves no host");
  }
}

}  // namespace troupe::mpiexec
