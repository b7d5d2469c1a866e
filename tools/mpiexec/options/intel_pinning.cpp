#include "tools/mpiexec/options/intel_pinning.hpp"

#include <fmt/core.h>

#include "tools/mpiexec/options/environment_options.hpp"
#include "tools/mpiexec/options/host_options.hpp"

namespace troupe::mpiexec {
namespace {

using spawner::hardware;
using spawner::part_order;
using binding = spawner::binding_policy::kind;

/// Gives `apply` the variable's value in lower case, if it has one, and says whether it has.
bool with_variable(const draft& to, const char* name, const std::function<void(const std::string&)>& apply) {
  const auto given = to.placement.pinning.find(name);
  const std::string value =
      given == to.placement.pinning.end() ? value_for_all_ranks(to, name) : given->second;
  if (!value.empty()) blaming(name, [&] { apply(os::lower_case(value)); });
  return !value.empty();
}

/// Hexadecimal, with CPU 0 as the lowest bit.
spawner::cpu_list cpus_in_mask(std::string_view mask) {
  const std::string_view digits = mask.substr(mask.starts_with("0x") ? 2 : 0);
  spawner::cpu_list cpus;
  for (std::uint32_t cpu = 0; cpu < 4 * digits.size(); ++cpu) {
    const std::size_t digit = std::string_view("0123456789abcdef").find(digits[digits.size() - 1 - cpu / 4]);
    if (digit == std::string_view::npos) refuse(mask, "a hexadecimal mask");
    if ((digit >> cpu % 4 & 1) != 0) cpus.push_back(cpu);
  }
  if (cpus.empty()) refuse(mask, "a mask of some CPUs");
  return cpus;
}

void set_order(spawner::placement_policy& policy, const std::string& order) {
  enum choice : std::uint8_t { bunch, compact, range, scatter, spread };
  const auto chosen = choose<choice>(order, {{"bunch", bunch},
                                             {"compact", compact},
                                             {"range platform", range},
                                             {"scatter", scatter},
                                             {"spread", spread}});
  spawner::binding_policy& bound = policy.binding;
  policy.map_to.reset();
  policy.ranking.parts.reset();
  bound.order = chosen == range    ? part_order::kernel
                : chosen == spread ? part_order::spread
                                   : part_order::neighbours;
  if (chosen == scatter) policy.ranking.parts = hardware::package;
  if (bound.manner != binding::parts || bound.to.kind >= hardware::package) return;
  // Both give each package as many ranks. `bunch` keeps neighbouring ranks together.
  if (chosen == scatter || chosen == bunch) policy.map_to = {hardware::package};
  if (chosen == bunch) policy.ranking.parts = hardware::host;
}

void set_domain(draft& to, const std::string& domain, hardware cell) {
  spawner::binding_policy& chosen = to.policy().binding;
  if (domain.starts_with('[') && domain.ends_with(']') && domain.size() > 2) {
    chosen = {binding::listed, {hardware::hwthread}};
    for (const std::string& mask : os::split(domain, "[], ")) chosen.listed.push_back(cpus_in_mask(mask));
    if (chosen.listed.empty()) refuse(domain, "a list of masks");
    return;
  }
  const std::string size = domain.substr(0, domain.find(':')), layout = domain.substr(size.size());
  if (!layout.empty() && !is_among(layout, ":compact :platform"))
    refuse(layout, "one of :compact, :platform");
  if (size == "omp") {
    const std::string threads = value_for_all_ranks(to, "OMP_NUM_THREADS");
    chosen = {binding::parts, {hardware::host}};
    if (!threads.empty())
      blaming("OMP_NUM_THREADS", [&] { chosen.to = {cell, count_in(threads.substr(0, threads.find(',')))}; });
  } else if (os::to_number(size, 0, INT32_MAX)) {
    chosen = {binding::parts, {cell, count_in(size)}};
  } else if (size != "auto") {
    chosen = {binding::parts,
              {choose<hardware>(size, {{"core", hardware::core},
                                       {"cache1", hardware::l1cache},
                                       {"cache2", hardware::l2cache},
                                       {"cache3 cache", hardware::l3cache},
                                       {"numa", hardware::numa},
                                       {"socket sock", hardware::package},
                                       {"node", hardware::host}})}};
  }
  set_order(to.policy(), layout == ":platform" ? "range" : "bunch");
}

void set_processor_list(draft& to, const std::string& list, hardware cell) {
  spawner::binding_policy& chosen = to.policy().binding;
  if (std::isdigit(static_cast<unsigned char>(list[0])) != 0) {
    chosen = {binding::listed, {cell}};
    for (const std::uint32_t cpu : numbers_in(list)) chosen.listed.push_back({cpu});
    return;
  }
  const bool is_only_map = list.starts_with("map=");
  const std::string set = is_only_map ? "" : list.substr(0, list.find(':'));
  const std::string map = is_only_map ? ":" + list : list.substr(set.size());
  chosen = {binding::parts,
            {set.empty() ? hardware::core
                         : choose<hardware>(set, {{"all", hardware::hwthread},
                                                  {"allcores", hardware::core},
                                                  {"allsocks", hardware::package}})}};
  if (!map.empty() && !map.starts_with(":map=")) refuse(map, "like :map=scatter");
  set_order(to.policy(), map.empty() ? "bunch" : key_and_value(map).second);
}

void apply_pinning(draft& to) {
  bool pins = true;
  with_variable(to, "I_MPI_PIN", [&](const std::string& value) { pins = truth_in(value); });
  if (!pins) {
    to.policy().binding.manner = binding::none;
    return;
  }
  hardware cell = hardware::hwthread;
  with_variable(to, "I_MPI_PIN_CELL", [&](const std::string& value) {
    cell = choose<hardware>(value, {{"unit", hardware::hwthread}, {"core", hardware::core}});
  });
  with_variable(to, "I_MPI_PIN_PROCESSOR_EXCLUDE_LIST",
                [&](const std::string& value) { to.policy().processors.excluded = numbers_in(value); });
  const auto by_list = [&](const std::string& value) { set_processor_list(to, value, cell); };
  const bool has_domain =
      with_variable(to, "I_MPI_PIN_DOMAIN", [&](const std::string& value) { set_domain(to, value, cell); });
  if (!has_domain && (with_variable(to, "I_MPI_PIN_PROCESSOR_LIST", by_list) ||
                      with_variable(to, "I_MPI_PIN_PROCS", by_list)))
    return;
  with_variable(to, "I_MPI_PIN_ORDER", [&](const std::string& value) { set_order(to.policy(), value); });
}

void apply_ranks_per_host(draft& to, const std::string& count) {
  // Under a batch system Intel MPI keeps to the allocation, unless it is told not to.
  bool keeps_allocation = allocating_system(to) != batch_system::none;
  with_variable(to, "I_MPI_JOB_RESPECT_PROCESS_PLACEMENT",
                [&](const std::string& value) { keeps_allocation &= truth_in(value); });
  if (keeps_allocation) return;
  if (!is_among(count, "all allcores")) {
    to.policy().per_host = count_in(count);
    return;
  }
  to.policy().default_slots = {count == "all" ? hardware::hwthread : hardware::core};
}

}  // namespace

void read_intel_binding(draft& to, std::string_view parameters) {
  for (const std::string& parameter : os::split(parameters, "; ")) {
    const auto [key, value] = key_and_value(parameter);
    const auto* const variable = choose<const char*>(key, {{"pin", "I_MPI_PIN"},
                                                           {"cell", "I_MPI_PIN_CELL"},
                                                           {"map", "I_MPI_PIN_PROCESSOR_LIST"},
                                                           {"domain", "I_MPI_PIN_DOMAIN"},
                                                           {"order", "I_MPI_PIN_ORDER"}});
    to.placement.pinning[variable] =
        key == "map" && is_among(value, "bunch scatter spread") ? "map=" + value : value;
  }
}

void apply_intel_variables(draft& to) {
  const spawner::placement_policy& policy = to.policy();
  if (policy.per_host == 0 && policy.per_part == 0 && to.hosts.sequence.empty())
    with_variable(to, "I_MPI_PERHOST", [&](const std::string& count) { apply_ranks_per_host(to, count); });
  if (policy.binding.manner == binding::automatic && !policy.map_to && !policy.ranking.parts)
    apply_pinning(to);
  constexpr int shows_pinning = 4;
  const std::string level = value_for_ranks(to.job.first_world.programs[0].program, "I_MPI_DEBUG");
  to.job.report_bindings |=
      os::to_number(level.substr(0, level.find(',')), shows_pinning, INT32_MAX).has_value();
}

}  // namespace troupe::mpiexec
