#include "inspection/collect/inspector.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "inspection/diagnose/diagnosis.hpp"
#include "inspection/diagnose/wording.hpp"
#include "os/host.hpp"
#include "os/process/limits.hpp"
#include "protocol/wire/dispatch.hpp"

namespace troupe::inspection {
namespace {

/// Short enough to be typed again.
constexpr std::uint64_t random_seeds = 1'000'000;
constexpr auto by_hand = "troupe kill";

/// A replacement is listed at the rank that it replaces, so that a seed picks the same ranks however the job
/// has healed.
std::vector<label> possible_victims(const job_history& past) {
  std::vector<label> found;
  past.for_each_process([&](label who, const process_history& history) {
    if (history.place) return;
    const label holder = who.world == 1 ? past.holder_of(who.rank) : who;
    const process_history* held = past.find(holder);
    if (held != nullptr && held->reached < stage::finalizing && held->cause.empty()) found.push_back(holder);
  });
  return found;
}

}  // namespace

inspector::inspector(os::event_loop& loop, std::uint32_t job, const inspection_settings& settings,
                     effects out)
    : out_(std::move(out)),
      journal_file_(loop, settings.journal_file,
                    [this](int cause) {
                      out_.tell_user(fmt::format("the journal ends here, since it cannot be written: {}",
                                                 os::describe_error(cause)));
                    }),
      journal_(settings.journal_file < 0 ? journal() : journal([this](const std::string& line) {
        journal_file_.write(line, out_.on_journal_written);
      })),
      snapshot_collector_(loop, out_.send),
      control_server_(loop, job,
                      {.on_request =
                           [this](control_server::client_id client, const request& query) {
                             std::visit([&](const auto& held) { serve(client, held); }, query);
                           },
                       .on_drained = [this](control_server::client_id /*client*/) { update_followers(); }}),
      on_new_entries_(loop, [this] { update_followers(); }),
      chaos_period_(settings.chaos.value_or(std::chrono::milliseconds{})),
      seed_(settings.seed.value_or(settings.chaos ? os::random_number() % random_seeds : 0)),
      chaos_(loop, [this] { kill_random_rank(); }) {
  if (settings.chaos) random_.emplace(seed_);
}

// -- The journal --------------------------------------------------------------------------------------------

void inspector::record(subject about, entry_content what) {
  if (random_ && std::holds_alternative<entry_kind::world_started>(what)) chaos_.start(chaos_period_);
  journal_.record(std::move(about), std::move(what));
  if (!followers_.empty()) on_new_entries_.start();
}

void inspector::receive(label sender, const protocol::journal_note& note) {
  const subject about = past().subject_of(sender);
  std::visit(
      protocol::handlers{[&](const protocol::shrunk& comm) {
                           record(about, entry_kind::shrunk{comm.from, comm.to});
                         },
                         [&](const protocol::actor_restarted& child) {
                           record(about, entry_kind::restarted{child.name, child.restarts, child.cause});
                         },
                         [&](const protocol::actor_gave_up& end) {
                           record(about, entry_kind::gave_up{end.name, end.cause});
                         },
                         [&](const protocol::regrouped& comm) {
                           for (const auto& [newcomer, place] : find_replacements(past(), comm.members))
                             record(past().subject_of(newcomer), entry_kind::replaced{place});
                         }},
      note);
}

void inspector::receive(const protocol::crash_stack& crash) {
  const auto who = past().find(crash.process);
  if (!who) return;
  record(past().subject_of(*who), entry_kind::crashed{crash.frames});
  // A bug often brings down every rank at once.
  if (std::exchange(last_crash_, crash.frames) == crash.frames) return;
  out_.tell_user(fmt::format("the call stack of {} was:", name_of(*who)));
  for (std::size_t depth = 0; const std::string& frame : crash.frames)
    out_.tell_user(fmt::format("  #{} {}", depth++, frame));
}

void inspector::print_diagnosis() {
  is_explaining_ = true;
  snapshot_collector_.collect({past(), journal_.now()}, false, [this](const snapshot& found) {
    is_explaining_ = false;
    std::vector<std::string> lines = diagnose(found).lines();
    for (const std::string& line : lines) out_.tell_user(line);
    record({}, entry_kind::diagnosed{std::move(lines)});
  });
}

void inspector::take_over() {
  journal_.take_over();
  if (random_) chaos_.start(chaos_period_);
}

void inspector::close(std::int32_t status) {
  record({}, entry_kind::job_ended{status});
  update_followers();
}

// -- Control requests ---------------------------------------------------------------------------------------

void inspector::serve(control_server::client_id client, const requests::take_snapshot& query) {
  const std::uint64_t latest = journal_.latest_number();
  snapshot start{.past = past(),
                 .time = journal_.now(),
                 .latest_entries = journal_.entries_after(latest - std::min(latest, query.entries))};
  const auto answer = [this, client](const snapshot& found) {
    control_server_.answer(client, protocol::encode(found));
  };
  if (!query.at_hosts) return answer(start);
  snapshot_collector_.collect(std::move(start), query.with_stacks, answer);
}

void inspector::serve(control_server::client_id client, requests::follow /*query*/) {
  followers_[client] = 0;
  update_followers();
}

void inspector::serve(control_server::client_id client, requests::take_checkpoint query) {
  out_.take_checkpoint(query.stops, [this, client](const std::string& refusal) {
    control_server_.answer(client, protocol::encode(outcome{refusal, {}, past().healing.checkpoint}));
  });
}

void inspector::serve(control_server::client_id client, const requests::change_host& query) {
  out_.change_host(query, [this, client](const std::string& refusal) {
    control_server_.answer(client, protocol::encode(outcome{refusal}));
  });
}

void inspector::serve(control_server::client_id client, requests::pass_signal query) {
  control_server_.answer(client, protocol::encode(outcome{}));
  out_.pass_signal(query.number);
}

void inspector::update_followers() {
  std::erase_if(followers_,
                [&](const auto& follower) { return control_server_.is_disconnected(follower.first); });
  for (auto& [client, sent] : followers_) {
    if (sent == journal_.latest_number() || control_server_.is_behind(client)) continue;
    control_server_.answer(
        client, protocol::encode(journal_.entries_after(std::exchange(sent, journal_.latest_number()))));
  }
}

// -- Killing ------------------------------------------------------------------------------------------------

void inspector::serve(control_server::client_id client, const requests::kill_rank& query) {
  const label victim = query.who.world == 1 ? past().holder_of(query.who.rank) : query.who;
  const process_history* history = past().find(victim);
  outcome result{.victim = past().subject_of(victim)};
  if (history != nullptr && history->is_alive()) {
    kill(victim, by_hand);
  } else if (past().find(query.who) != nullptr) {
    result.refusal = fmt::format("{} has ended already", name_of(query.who));
  } else {
    result.refusal = fmt::format("the job has no {}", name_of(query.who));
  }
  control_server_.answer(client, protocol::encode(result));
}

void inspector::serve(control_server::client_id client, const requests::kill_host& query) {
  const auto& hosts = past().hosts;
  const host_history* host = past().find_host(query.name);
  outcome result{.victim = {.host = query.name}};
  if (host == nullptr) {
    result.refusal = fmt::format("the job has no host named {} (troupe tree shows them)", query.name);
  } else if (out_.send(host - hosts.data(), protocol::kill_node{})) {
    record(result.victim, entry_kind::kill_ordered{by_hand});
  } else {
    result.refusal = fmt::format("host {} {}", query.name, host->loss ? "is lost already" : "is not running");
  }
  control_server_.answer(client, protocol::encode(result));
}

void inspector::kill(label victim, const std::string& by) {
  const process_id id = past().find(victim)->id;
  record(past().subject_of(victim), entry_kind::kill_ordered{by});
  out_.send(host_of(id), protocol::kill_processes{{id}});
}

void inspector::kill_random_rank() {
  if (past().stopped_for) return;
  chaos_.start(chaos_period_);
  const std::vector<label> candidates = possible_victims(past());
  // No job could recover from the death of its last process.
  if (candidates.size() < 2) return;
  const label victim = candidates[(*random_)() % candidates.size()];
  const std::string by = fmt::format("chaos (seed {})", seed_);
  out_.tell_user(fmt::format("{} kills {}", by, name_of(victim)));
  kill(victim, by);
}

}  // namespace troupe::inspection
