#include "actors/supervisor/job/journal_writer.hpp"

#include <csignal>

namespace troupe::supervisor {
namespace {

namespace entry_kind = inspection::entry_kind;

class journal_writer {
public:
  journal_writer(const job_state& state, inspection::inspector& journal) : state_(state), journal_(journal) {}

  void operator()(const events::host_added& host) {
    journal_.record({.host = host.name}, entry_kind::host_added{});
  }
  void operator()(const events::host_lost& loss) {
    const inspection::subject host{.host = state_.hosts()[loss.host].name};
    if (loss.how == events::host_lost::manner::drained)
      return journal_.record(host, entry_kind::host_drained{});
    journal_.record(host, entry_kind::host_lost{loss.cause});
  }
  void operator()(const events::world_started& start);
  void operator()(const events::world_ended& end) {
    journal_.record(world_subject(end.world), entry_kind::world_ended{});
  }
  void operator()(const events::attached& rank) { record(rank.process, entry_kind::initialized{}); }
  void operator()(const events::finalizing& rank) { record(rank.process, entry_kind::finalizing{}); }
  void operator()(const events::ended& end) { record(end.process, entry_for(end)); }
  void operator()(const events::failed& death) {
    // Any other failure was told with the end of its process.
    if (record_of(death.process).reached == inspection::stage::finished)
      record(death.process, entry_kind::failed{death.status, "exited before MPI_Init"});
  }
  void operator()(const events::aborted& order) {
    if (order.cause) record(order.by, entry_kind::aborted{order.status, *order.cause});
  }
  void operator()(const events::revoked& comm) { record(comm.by, entry_kind::revoked{comm.size}); }
  void operator()(const events::stopped& order) {
    journal_.record({}, entry_kind::stopping{order.reason.empty() ? "a process has died" : order.reason});
  }
  void operator()(const events::reported& /*event*/) {}
  void operator()(const events::tolerance_declared& /*event*/) {}
  void operator()(const events::world_discarded& /*event*/) {}
  void operator()(const events::rollback_started& /*event*/) {}

private:
  static inspection::subject world_subject(protocol::world_index world) {
    return {{.world = static_cast<std::int32_t>(world + 1)}};
  }
  [[nodiscard]] const inspection::process_history& record_of(process_id id) const {
    return *journal_.past().find(label_of(id, state_));
  }
  void record(process_id id, inspection::entry_content what) {
    journal_.record({label_of(id, state_), state_.hosts()[host_of(id)].name, state_.process(id).pid},
                    std::move(what));
  }
  [[nodiscard]] inspection::entry_content entry_for(const events::ended& end) const;

  const job_state& state_;
  inspection::inspector& journal_;
};

void journal_writer::operator()(const events::world_started& start) {
  entry_kind::world_started told{.parent_world = 0, .members = start.members};
  for (const protocol::program& program : start.programs)
    told.programs.push_back({program.arguments, program.count});
  for (const process_id id : start.members) {
    const std::string& host = state_.hosts()[host_of(id)].name;
    if (told.placement.empty() || told.placement.back().host != host) told.placement.push_back({host, 0});
    ++told.placement.back().ranks;
  }
  const auto parent =
      std::ranges::find_if(start.parents, [&](process_id id) { return state_.is_running(id); });
  if (parent != start.parents.end()) told.parent_world = label_of(*parent, state_).world;
  journal_.record(world_subject(state_.worlds_started() - 1), std::move(told));
}

inspection::entry_content journal_writer::entry_for(const events::ended& end) const {
  const os::exit_status status = end.status.value_or(os::exit_status{.code = 1});
  const auto abort_status = state_.process(end.process).abort_status;
  const bool was_killed = status.signal == SIGKILL;
  if (const std::string& foretold = record_of(end.process).cause; was_killed && !foretold.empty())
    return entry_kind::failed{abort_status.value_or(status.number()), foretold};

  const bool was_told_to_end = was_killed || status.signal == SIGTERM || status.signal == SIGINT;
  if (was_told_to_end && (state_.stopping() || abort_status)) return entry_kind::terminated{};
  if (state_.hosts()[host_of(end.process)].lost)
    return entry_kind::failed{status.number(), "was lost with its host"};
  if (was_killed && state_.rolling_back()) return entry_kind::terminated{};
  const bool is_early = end.reached == protocol::progress::in_use;
  if (is_early || status.signal != 0) return entry_kind::failed{std::max(1, status.number()), cause_of(end)};
  return entry_kind::finished{end.status ? status.code : 0};
}

}  // namespace

inspection::label label_of(process_id id, const job_state& state) {
  const process_record& record = state.process(id);
  return name_in_world(record.world, record.rank);
}

void write_to_journal(const event& news, const job_state& state, inspection::inspector& journal) {
  std::visit(journal_writer(state, journal), news);
}

}  // namespace troupe::supervisor
