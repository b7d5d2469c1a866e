// The commands that take a few lines each.
#include "tools/troupe/commands.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>

#include "inspection/diagnose/wording.hpp"
#include "inspection/journal/journal_file.hpp"
#include "model/settings.hpp"
#include "os/host.hpp"
#include "os/system_error.hpp"
#include "os/text.hpp"
#include "tools/troupe/control_client.hpp"
#include "tools/troupe/output.hpp"
#include "tools/troupe/report.hpp"
#include "transport/ucx/hardware.hpp"

namespace troupe::tool {
namespace {

using namespace inspection;

constexpr std::uint64_t all_entries = UINT64_MAX;

job_history read_stored(const invocation& given, const std::function<void(const entry&)>& on_entry) {
  if (!given.operand.empty()) throw std::invalid_argument("give a job or --journal, not both");
  stored_journal stored = read_journal(given.journal.value(), on_entry);
  if (stored.is_cut_off)
    fmt::print(stderr, "troupe: the last line of {} is cut off, and left out\n",
               os::printable(*given.journal));
  return std::move(stored.past);
}

snapshot snapshot_for(const invocation& given, std::uint64_t entries) {
  if (!given.journal)
    return fetch_snapshot(choose_job(given.operand), {.at_hosts = true, .entries = entries});
  snapshot found;
  found.past = read_stored(given, [&](const entry& one) {
    if (entries > 0) found.latest_entries.push_back(one);
  });
  found.time = found.past.latest;
  return found;
}

json summary_of(const snapshot& found) {
  int alive = 0, failed = 0;
  found.past.for_each_process([&](label /*who*/, const process_history& history) {
    alive += static_cast<int>(history.is_alive());
    failed += static_cast<int>(history.reached == stage::failed);
  });
  return {{"state", state_of(found.past, true)},
          {"ranks", alive},
          {"failed", failed},
          {"hosts", found.past.hosts.size()},
          {"started", found.past.job.started},
          {"seconds", found.time},
          {"command", found.past.command()}};
}

json list_jobs() {
  json jobs = json::array();
  const deadline limit = within(std::chrono::seconds(2));
  for (const job_address& address : find_jobs()) {
    json job{{"job", address.number}, {"pid", address.number}, {"state", "not answering"}};
    try {
      control_client client(address);
      client.send(requests::take_snapshot{}, limit);
      job.update(summary_of(client.receive<snapshot>()));
    } catch (const job_gone&) {
      continue;
    } catch (const std::runtime_error& problem) {
      job["problem"] = problem.what();
    }
    jobs.push_back(std::move(job));
  }
  return jobs;
}

void print_entry(const entry& one, bool as_json) {
  if (as_json) return fmt::print("{}\n", stored_form(one));
  fmt::print("{:>10.3f} s  {}\n", one.time, painted(one.text(), tone_of(one)));
  for (const std::string& line : attachment_of(one)) fmt::print("{:14}{}\n", "", os::printable(line));
}

void print_live_events(const invocation& given) {
  std::uint64_t last = 0;
  const auto print_all = [&](const std::vector<entry>& entries) {
    std::uint64_t missing = 0;
    for (const entry& one : entries) {
      missing += one.number - std::exchange(last, one.number) - 1;
      print_entry(one, given.json);
    }
    os::checked(std::fflush(stdout), "cannot write the output");
    if (missing > 0)
      fmt::print(stderr, "troupe: {} other events are no longer kept (see mpiexec --journal)\n", missing);
  };
  const job_address job = choose_job(given.operand);
  if (!given.follow) return print_all(fetch_snapshot(job, {.entries = all_entries}).latest_entries);
  control_client client(job);
  client.send(requests::follow{});
  try {
    for (;;) print_all(client.receive<std::vector<entry>>(deadline::max()));
  } catch (const job_gone&) {
    return;
  }
}

/// Waits until the kill has taken effect, so that a script's next command finds the victim dead.
void await_death(const job_address& job, const subject& victim, std::uint32_t rollbacks) try {
  const auto is_dead = [&](const job_history& past) {
    // After a rollback, the rank is another process.
    if (const process_history* history = past.find(victim.who))
      return !history->is_alive() || past.healing.rollbacks != rollbacks;
    return victim.who.is_process() || past.find_host(victim.host)->loss;
  };
  for (const deadline limit = within(std::chrono::seconds(30)); !is_dead(fetch_snapshot(job, {}).past);) {
    if (std::chrono::steady_clock::now() > limit)
      throw std::runtime_error(
          fmt::format("the order is given, but host {} has not carried it out", victim.host));
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
} catch (const job_gone&) {
  return;
}

json list_transports() {
  // UCX takes over signals as it loads, unless it is told not to.
  ::setenv("UCX_HANDLE_ERRORS", "none", 1);
  ::setenv("UCX_MEM_EVENTS", "n", 1);
  constexpr bool is_built_in = TROUPE_HAS_UCX;
  const char* const lack = is_built_in ? "libucp.so.0 cannot be loaded" : "this Troupe was built without UCX";
  const bool has_ucx = is_built_in && ::dlopen("libucp.so.0", RTLD_LAZY | RTLD_LOCAL) != nullptr;
  const char* ucx_use = ucx::has_rdma_hardware() ? "between hosts, over the RDMA hardware"
                                                 : "with --transport ucx; this host has no RDMA hardware";
  return {{{"name", "shm"}, {"available", true}, {"use", "between the ranks of a host"}},
          {{"name", "tcp"}, {"available", true}, {"use", "between hosts"}},
          {{"name", "ucx"}, {"available", has_ucx}, {"use", has_ucx ? ucx_use : lack}}};
}

}  // namespace

void print_jobs(const invocation& given) {
  const json jobs = list_jobs();
  if (given.json) return print_json(jobs);
  if (jobs.empty()) return fmt::print("You have no job running on {}.\n", os::printable(os::host_name()));
  constexpr auto row = "{:<8} {:<13} {:>6} {:>6} {:>6} {:>12}  {}\n";
  fmt::print(row, "JOB", "STATE", "RANKS", "FAILED", "HOSTS", "TIME", "COMMAND");
  for (const json& job : jobs) {
    const auto number = [&](const char* name) { return job.contains(name) ? job[name].dump() : "-"; };
    fmt::print(row, number("job"), job.value("state", ""), number("ranks"), number("failed"), number("hosts"),
               job.contains("seconds") ? span_of(job["seconds"]) : "-",
               os::printable(job.value("command", job.value("problem", ""))));
  }
}

void print_tree(const invocation& given) {
  if (given.json && given.dot) throw std::invalid_argument("give --json or --dot, not both");
  const snapshot found = snapshot_for(given, 0);
  if (given.json) return print_json(json_of(tree_of(found)));
  const node root = folded(tree_of(found));
  if (given.dot) return fmt::print("{}", as_dot(root));
  for (const auto& [item, branches] : rows_of(root)) {
    const std::string details = details_of(*item);
    fmt::print("{}{}  {}{}\n", branches, os::printable(item->name),
               painted(item->state, tone_of(item->state)),
               details.empty() ? "" : "  " + os::printable(details));
  }
}

void print_events(const invocation& given) {
  if (!given.journal) return print_live_events(given);
  if (given.follow) throw std::invalid_argument("--follow is for a running job, not for --journal");
  read_stored(given, [&](const entry& one) { print_entry(one, given.json); });
}

void print_report(const invocation& given) {
  if (!given.output && !given.json && ::isatty(STDOUT_FILENO) != 0)
    throw std::invalid_argument("the report is an HTML page: give --output FILE, or redirect it");
  const snapshot found = snapshot_for(given, all_entries);
  json events = json::array();
  for (const entry& one : found.latest_entries) {
    if (given.json) events.push_back(json::parse(stored_form(one)));
  }
  const std::string page =
      given.json ? text_of({{"tree", json_of(tree_of(found))}, {"events", events}}) : as_html(found);
  if (!given.output) return fmt::print("{}", page);
  std::error_code absent;
  if (given.journal && std::filesystem::equivalent(*given.journal, *given.output, absent))
    throw std::invalid_argument("the report would replace its own journal");
  if (std::ofstream file(*given.output); !(file << page << std::flush))
    os::throw_errno("cannot write " + *given.output);
}

void run_kill(const invocation& given) {
  if (given.rank.has_value() == given.host.has_value() || (given.world && !given.rank))
    throw std::invalid_argument("say what to kill: either --rank N or --host NAME");
  const job_address job = choose_job(given.operand);
  const std::uint32_t rollbacks = fetch_snapshot(job, {}).past.healing.rollbacks;
  control_client client(job);
  client.send(given.host ? request(requests::kill_host{*given.host})
                         : requests::kill_rank{{given.world.value_or(1), given.rank.value_or(0)}});
  const auto [refusal, victim, checkpoint] = client.receive<outcome>();
  if (!refusal.empty()) throw std::runtime_error(refusal);
  await_death(job, victim, rollbacks);
  if (given.json) return print_json(json_of(victim));
  fmt::print("Killed {}{}.\n", given.host ? "host " : name_of(victim.who) + " on ",
             os::printable(victim.host));
}

void run_checkpoint(const invocation& given) {
  control_client client(choose_job(given.operand));
  client.send(requests::take_checkpoint{given.stop});
  const auto [refusal, victim, taken] = client.receive<outcome>(deadline::max());
  if (!refusal.empty() || !taken) throw std::runtime_error("no checkpoint was taken: " + refusal);
  if (!given.json) return fmt::print("{}\n", entry{.what = *taken}.text());
  print_json({{"checkpoint", taken->checkpoint},
              {"bytes", taken->bytes},
              {"stopped_seconds", taken->stopped_seconds},
              {"seconds", taken->seconds}});
}

void print_info(const invocation& given) {
  load_settings();
  json settings = json::array();
  for (const setting which : all_settings()) {
    const setting_definition& each = definition_of(which);
    settings.push_back({{"name", each.name},
                        {"flag", "--" + each.flag()},
                        {"variable", each.variable()},
                        {"value", each.spell(value_of(which))},
                        {"default", each.spell(each.initial)},
                        {"meaning", each.meaning}});
  }
  const json transports = list_transports();
  if (given.json) {
    return print_json({{"version", TROUPE_VERSION},
                       {"journal_version", journal_version},
                       {"prefix", os::installation_prefix()},
                       {"transports", transports},
                       {"settings", settings}});
  }
  fmt::print("Troupe {}, in {}\n\nTransports\n", TROUPE_VERSION, os::printable(os::installation_prefix()));
  for (const json& each : transports) fmt::print("  {:5}{}\n", each.value("name", ""), each.value("use", ""));
  fmt::print("\nSettings\n");
  for (const json& each : settings) {
    fmt::print(
        "  {:20}{:26}{}{}\n", each.value("flag", ""), each.value("variable", ""), each.value("value", ""),
        each["value"] == each["default"] ? "" : fmt::format(" (default {})", each.value("default", "")));
  }
}

}  // namespace troupe::tool
