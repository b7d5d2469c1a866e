#include "tools/mpiexec/options/placement_options.hpp"

#include <fmt/core.h>

#include "tools/mpiexec/options/intel_pinning.hpp"
#include "tools/mpiexec/options/rank_file.hpp"

namespace troupe::mpiexec {
namespace {

using spawner::hardware;
using spawner::mapping;
using binding = spawner::binding_policy::kind;
using source = mapping_options::source;

/// A job has one policy, so a later program cannot ask for another.
void note_for_all_programs(draft& to, std::string_view option, std::string_view value) {
  auto& [programs, earlier] = to.placement.given[option];
  if (programs > 0 && programs != to.sections.size() && os::lower_case(earlier) != os::lower_case(value))
    throw std::invalid_argument(
        fmt::format("it holds for all programs, and an earlier one has '{}'", earlier));
  programs = to.sections.size();
  earlier = value;
}

hardware part_in(std::string_view word, std::string_view other_choices) try {
  return choose<hardware>(word, {{"core", hardware::core},
                                 {"hwthread hwt pu", hardware::hwthread},
                                 {"l1cache l1 l1dcache l1ucache", hardware::l1cache},
                                 {"l2cache l2 l2dcache l2ucache", hardware::l2cache},
                                 {"l3cache l3 l3dcache l3ucache", hardware::l3cache},
                                 {"numa", hardware::numa},
                                 {"package socket", hardware::package},
                                 {"machine board", hardware::host}});
} catch (const std::invalid_argument& mistake) {
  throw std::invalid_argument(fmt::format("{}, {}", mistake.what(), other_choices));
}

/// Colons part them, and so do commas outside a list of processors or a file's name.
std::vector<std::string> words_of(std::string_view policy) {
  std::vector<std::string> words;
  for (const std::string& word : os::split(policy, ":")) {
    const bool is_whole = is_among(key_and_value(word).first, "pe-list file");
    std::ranges::move(os::split(word, is_whole ? "" : ", "), std::back_inserter(words));
  }
  if (words.empty()) refuse(policy, "a policy");
  return words;
}

bool is_number(const std::string& word) { return word.find_first_not_of("0123456789") == std::string::npos; }

/// Gives the qualifiers that follow it.
values read_mapping(mapping_options& chosen, values words) {
  const std::string head = os::lower_case(words[0]);
  chosen = {};
  if (head == "ppr") {
    if (words.size() < 3) refuse(os::join({words.begin(), words.end()}, ":"), "like ppr:2:node");
    const hardware part = os::lower_case(words[2]) == "node" ? hardware::host : part_in(words[2], "node");
    (part == hardware::host ? chosen.per_host : chosen.per_part) = count_in(words[1]);
    if (part != hardware::host) chosen.to = {part};
    return words.subspan(3);
  }
  if (is_among(head, "seq sequential rankfile")) {
    chosen.taken_from = head == "rankfile" ? source::rank_file : source::sequence;
  } else if (is_among(head, "slot node")) {
    chosen.order = head == "node" ? mapping::node : mapping::slot;
    chosen.is_by_slot = true;
  } else {
    chosen.to = {part_in(words[0], "slot, node, ppr, seq, rankfile, pe-list")};
  }
  return words.subspan(1);
}

void qualify_mapping(draft& to, const std::string& word) {
  mapping_options& chosen = to.placement.mapping;
  const auto [key, value] = key_and_value(word);
  const std::string flag = os::lower_case(word);
  if (key == "pe") {
    chosen.cores_each = count_in(value);
  } else if (key == "pe-list") {
    to.policy().processors.chosen = numbers_in(value);
  } else if (key == "file" && chosen.taken_from != source::policy && !value.empty()) {
    chosen.file = value;
  } else if (is_number(word) && chosen.to) {
    chosen.to->count = count_in(word);
  } else if (is_among(flag, "oversubscribe nooversubscribe")) {
    to.placement.may_oversubscribe = flag == "oversubscribe";
  } else if (is_among(flag, "hwtcpus corecpus")) {
    to.policy().processors.counts_threads = flag == "hwtcpus";
  } else if (flag == "span") {
    if (chosen.order == mapping::slot) chosen.order = chosen.to ? mapping::span : mapping::node;
  } else if (flag == "nolocal") {
    to.hosts.skips_this_host = true;
  } else if (flag == "ordered") {
    to.placement.binds_in_order = true;
  } else if (flag != "inherit") {
    refuse(word,
           "one of PE=n, span, oversubscribe, nooversubscribe, nolocal, hwtcpus, corecpus, ordered, inherit, "
           "or file=NAME after seq or rankfile");
  }
}

void qualify_binding(draft& to, const std::string& word) {
  spawner::binding_policy& chosen = to.policy().binding;
  const std::string flag = os::lower_case(word);
  if (is_number(word) && chosen.manner == binding::parts) {
    chosen.to.count = count_in(word);
  } else if (is_among(flag, "overload-allowed overload no-overload")) {
    to.placement.may_overload = flag != "no-overload";
  } else if (flag == "ordered" && to.placement.binds_to_chosen) {
    to.placement.binds_in_order = true;
  } else if (flag == "report") {
    to.job.report_bindings = true;
  } else if (flag != "if-supported") {
    refuse(word, "a number, or one of overload-allowed, no-overload, if-supported, report");
  }
}

void complete_mapping(draft& to) {
  const mapping_options& chosen = to.placement.mapping;
  spawner::placement_policy& policy = to.policy();
  policy.map_by = chosen.order;
  policy.map_to = chosen.to;
  policy.per_part = chosen.per_part;
  if (policy.per_host == 0) policy.per_host = chosen.per_host;
  policy.cores_each = to.placement.cores_each.value_or(1);
  policy.may_oversubscribe = to.placement.may_oversubscribe.value_or(chosen.per_part == 0);
  if (chosen.taken_from == source::rank_file && !chosen.file.empty()) to.placement.rank_file = chosen.file;
  if (chosen.taken_from == source::rank_file && to.placement.rank_file.empty())
    throw std::invalid_argument("mapping by rankfile needs its name: --map-by rankfile:file=NAME");
  if (chosen.taken_from == source::sequence) read_sequence(to, chosen.file);
}

void complete_binding(draft& to) {
  const placement_options& wanted = to.placement;
  spawner::placement_policy& policy = to.policy();
  spawner::binding_policy& chosen = policy.binding;
  const auto is_thread = [](spawner::extent part) { return part.kind == hardware::hwthread; };
  const bool maps_threads = is_thread(policy.map_to.value_or(spawner::extent{}));
  policy.processors.counts_threads |=
      maps_threads || (chosen.manner == binding::parts && is_thread(chosen.to));
  if ((wanted.binds_to_chosen || wanted.binds_in_order) && policy.processors.chosen.empty())
    throw std::invalid_argument("binding to a list of CPUs needs the list: give --cpu-list");
  if (wanted.cores_each && chosen.to.count > 1)
    throw std::invalid_argument(
        "PE= and the number in --bind-to both say how much a rank gets: give only one");
  const bool wants_units = wanted.cores_each || wanted.binds_in_order;
  if (chosen.manner == binding::automatic &&
      (wants_units || (maps_threads && policy.map_to.value_or(spawner::extent{}).count == 1)))
    chosen = {binding::parts, {policy.processors.unit()}};
  if (wanted.mapping.is_by_slot && chosen.manner == binding::parts)
    policy.map_to = {policy.processors.unit()};
  // Whoever asks for several cores for each rank, or for one each of a list, wants them unshared.
  const bool is_exclusive = policy.cores_each > 1 || wanted.binds_in_order;
  chosen.may_overload =
      chosen.manner == binding::none ||
      wanted.may_overload.value_or(!is_exclusive || wanted.may_oversubscribe.value_or(false));
}

}  // namespace

void map_by(draft& to, std::string_view policy) {
  const auto words = words_of(policy);
  const bool only_qualifies = policy.starts_with(':') || key_and_value(words[0]).first == "pe-list";
  if (!only_qualifies) note_for_all_programs(to, "map", policy);
  for (const std::string& word : only_qualifies ? words : read_mapping(to.placement.mapping, words))
    qualify_mapping(to, word);
}

void rank_by(draft& to, std::string_view policy) {
  note_for_all_programs(to, "rank", policy);
  const auto words = words_of(os::lower_case(policy));
  spawner::ranking_policy& chosen = to.policy().ranking;
  if (is_among(words[0], "slot node")) {
    chosen = {words[0] == "node" ? mapping::node : mapping::slot};
  } else if (words[0] == "span") {
    chosen = {mapping::span};
  } else {
    chosen = {mapping::slot,
              words[0] == "fill" ? hardware::host : part_in(words[0], "slot, node, fill, span")};
  }
  for (const std::string& word : values(words).subspan(1)) {
    if (word == "span" && chosen.parts) {
      chosen.hosts = mapping::span;
    } else if (word == "fill" && chosen.parts) {
      chosen = {mapping::slot, hardware::host};
    } else {
      refuse(word, "span or fill, after a part of a host");
    }
  }
}

void bind_to(draft& to, std::string_view policy) {
  note_for_all_programs(to, "bind", policy);
  spawner::binding_policy& chosen = to.policy().binding = {};
  const auto words = words_of(policy);
  const std::string head = os::lower_case(words[0]);
  to.placement.binds_to_chosen = is_among(head, "cpu-list cpulist");
  if (head == "user") {
    chosen = {binding::listed, {hardware::hwthread}};
    for (const auto& cpus : os::split(policy.substr(head.size()), ":,"))
      chosen.listed.push_back(numbers_in(cpus, "+"));
    if (chosen.listed.empty()) refuse(policy, "like user:0+2,1+3");
    return;
  }
  if (head == "none") {
    chosen.manner = binding::none;
  } else if (head == "rr") {
    chosen = {binding::parts, {hardware::hwthread}, spawner::part_order::kernel};
  } else if (!to.placement.binds_to_chosen) {
    chosen = {binding::parts,
              {head == "slot" ? hardware::core : part_in(words[0], "none, rr, user, cpu-list")}};
  }
  for (const std::string& word : values(words).subspan(1)) qualify_binding(to, word);
}

void ranks_per_host(draft& to, std::string_view count) {
  note_for_all_programs(to, "per host", count);
  to.policy().per_host = count_in(count);
}

void choose_cpus(draft& to, std::string_view list) {
  note_for_all_programs(to, "CPUs", list);
  to.policy().processors.chosen = numbers_in(list);
}

void default_slots(draft& to, std::string_view count) {
  if (!count.empty() && is_number(std::string(count))) {
    to.policy().default_slots = {hardware::host, count_in(count)};
    return;
  }
  to.policy().default_slots = {choose<hardware>(count, {{"cores", hardware::core},
                                                        {"hwthreads", hardware::hwthread},
                                                        {"numas", hardware::numa},
                                                        {"packages sockets", hardware::package}})};
}

void complete_placement(draft& to) {
  spawner::placement_policy& policy = to.policy();
  if (to.placement.mapping.cores_each) to.placement.cores_each = to.placement.mapping.cores_each;
  complete_mapping(to);
  complete_binding(to);
  if (!to.placement.rank_file.empty()) read_rank_file(to);
  if (policy.ranking.hosts == mapping::span && !policy.ranking.parts)
    policy.ranking.parts = policy.map_to.value_or(spawner::extent{}).kind;
  apply_intel_variables(to);
  to.job.settings.uses_hwloc = policy.needs_hwloc();
}

}  // namespace troupe::mpiexec
