#include "inspection/journal/entry.hpp"

#include <fmt/core.h>

#include "inspection/diagnose/wording.hpp"
#include "protocol/wire/dispatch.hpp"

namespace troupe::inspection {
namespace {

std::string describe_start(std::int32_t world, const entry_kind::world_started& start) {
  std::vector<std::string> parts;
  for (const auto& program : start.programs)
    parts.push_back(fmt::format("{} of {}", counted(program.ranks, "rank"), command_line(program.command)));
  return fmt::format(
      "world {} {}: {}", world,
      start.parent_world == 0 ? "started" : fmt::format("was spawned by world {}", start.parent_world),
      listed(parts));
}

std::string describe_subject(const subject& about) {
  if (!about.who.is_process()) return about.host.empty() ? "the job supervisor" : "host " + about.host;
  return name_of(about.who, about.host, about.pid);
}

}  // namespace

bool entry::is_routine() const {
  return is<entry_kind::host_added, entry_kind::world_started, entry_kind::world_ended,
            entry_kind::initialized, entry_kind::finalizing, entry_kind::finished, entry_kind::terminated>();
}

std::string entry::tag() const {
  return std::visit(protocol::handlers{[](const entry_kind::unfamiliar& held) { return held.event; },
                                       [](const auto& held) { return std::string(held.tag); }},
                    what);
}

std::string entry::text() const {
  const std::string it = describe_subject(about);
  const protocol::handlers sentences{
      [&](const entry_kind::host_added&) { return it + " is part of the job"; },
      [&](const entry_kind::host_drained&) { return it + " is drained"; },
      [&](const entry_kind::host_lost& loss) { return fmt::format("{} is lost: {}", it, loss.cause); },
      [&](const entry_kind::world_started& start) { return describe_start(about.who.world, start); },
      [&](const entry_kind::world_ended&) { return fmt::format("world {} has ended", about.who.world); },
      [&](const entry_kind::initialized&) { return it + " started MPI"; },
      [&](const entry_kind::finalizing&) { return it + " entered MPI_Finalize"; },
      [&](const entry_kind::finished& end) {
        return fmt::format("{} finished with status {}", it, end.status);
      },
      [&](const entry_kind::failed& death) { return fmt::format("{} failed: it {}", it, death.cause); },
      [&](const entry_kind::terminated&) { return it + " was terminated"; },
      [&](const entry_kind::crashed& crash) {
        return fmt::format("{} crashed in {}", it,
                           crash.stack.empty() ? "an unknown place" : crash.stack.front());
      },
      [&](const entry_kind::aborted& end) { return fmt::format("{} aborted: {}", it, end.cause); },
      [&](const entry_kind::kill_ordered& order) {
        return fmt::format("{} is to be killed, by {}", it, order.by);
      },
      [&](const entry_kind::revoked& comm) {
        return fmt::format("{} revoked a communicator of {}", it, counted(comm.size, "rank"));
      },
      [&](const entry_kind::shrunk& comm) {
        return fmt::format("a communicator was shrunk from {} ranks to {}", comm.from, comm.to);
      },
      [&](const entry_kind::replaced& replacement) {
        return fmt::format("{} has replaced rank {}", it, replacement.place);
      },
      [&](const entry_kind::restarted& child) {
        if (child.name == "job supervisor")
          return fmt::format("another job supervisor took over: {}", child.cause);
        return fmt::format("{} restarted {} (restart {}) after: {}", it, child.name, child.restarts,
                           child.cause);
      },
      [&](const entry_kind::gave_up& end) { return fmt::format("in {}, {}", it, end.cause); },
      [&](const entry_kind::checkpointed& taken) {
        return fmt::format("checkpoint {} is whole: {}", taken.checkpoint, describe_cost(taken));
      },
      [&](const entry_kind::checkpoint_put_off& delay) { return "a checkpoint is put off: " + delay.cause; },
      [&](const entry_kind::rolled_back& back) {
        return fmt::format("the job goes back to {}, and loses {}", name_of_checkpoint(back.checkpoint),
                           span_of(back.lost_seconds));
      },
      [&](const entry_kind::restored& back) {
        return fmt::format("all ranks are restored, after {:.0f} ms", back.seconds * 1000);
      },
      [&](const entry_kind::diagnosed& report) { return report.lines.empty() ? "" : report.lines.front(); },
      [&](const entry_kind::stopping& order) { return "the job is being stopped: " + order.cause; },
      [&](const entry_kind::job_ended& end) {
        return fmt::format("the job ended with status {}", end.status);
      },
      [&](const entry_kind::unfamiliar& other) { return other.text; }};
  return std::visit<std::string>(sentences, what);
}

}  // namespace troupe::inspection
