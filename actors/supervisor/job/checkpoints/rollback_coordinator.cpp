#include "actors/supervisor/job/checkpoints/rollback_coordinator.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "actors/spawner/placement/relocation.hpp"
#include "inspection/diagnose/wording.hpp"

namespace troupe::supervisor {

void rollback_coordinator::launch_first(const spawner::world_request& world,
                                        const spawner::placement& where) {
  world_ = world;
  where_ = first_placement_ = where;
  is_resuming_ = state_.request.resumed.has_value();
  if (!is_resuming_) return launch();

  if (state_.latest.attempt != 0) {
    std::int64_t size = 0;
    for (const auto& program : state_.latest.worlds.at(0)) size += program.ranks;
    if (size != std::ssize(where.ranks))
      return refuse(fmt::format("it has {}, and this job has {}", inspection::counted(size, "rank"),
                                where.ranks.size()));
  }
  state_.job.skip_serials_to(state_.latest.last_serial);
  began_ = std::chrono::steady_clock::now();
  clear_hosts();
}

void rollback_coordinator::begin(bool is_to_move) {
  is_moving_ = is_to_move;
  if (step_ == step::none) {
    began_ = std::chrono::steady_clock::now();
    lost_seconds_ = is_to_move ? 0 : seconds_since(state_.left_at);
  }
  step_ = step::killing;
}

void rollback_coordinator::review(bool has_lost_host) {
  if (step_ == step::none || state_.job.state().stopping() || !state_.job.state().worlds().empty()) return;
  if (step_ != step::killing && !has_lost_host) return;
  owner_.on_planning();
  if (spares_.empty()) return clear_hosts();
  attempt_ = ++state_.latest_attempt;
  launch();
}

void rollback_coordinator::start_spares() {
  if (step_ != step::none || state_.latest.attempt == 0 || !spares_.empty() || !place()) return;
  spares_ = state_.job.next_ids(where_.ranks);
  state_.job.skip_serials_to(serial_of(std::ranges::max(spares_, {}, serial_of)));
  const auto [world, where] = saved_worlds().at(0);
  const protocol::launch_origin origin = origin_for(spares_);
  for (auto& [host, order] : state_.job.plan_world(0, world, where, spares_).orders) {
    order.origin = origin;
    state_.out.to_host(host, protocol::start_spares{std::move(order)});
  }
}

void rollback_coordinator::drop_spares() {
  if (!std::exchange(spares_, {}).empty())
    state_.job.broadcast(protocol::checkpoint_order{protocol::drop_spares{}});
}

std::optional<std::size_t> rollback_coordinator::shrink() {
  const std::size_t before = first_placement_.ranks.size();
  spawner::drop_ranks_without_slots(first_placement_, state_.hosts, world_.policy);
  return first_placement_.ranks.size() < before ? std::optional(first_placement_.ranks.size()) : std::nullopt;
}

void rollback_coordinator::clear_hosts() {
  step_ = step::clearing;
  attempt_ = ++state_.latest_attempt;
  const auto live = state_.live_hosts();
  if (live.empty()) return refuse("no host is left");
  for (std::size_t rank = 0; rank < state_.latest.originals.size() && !state_.has_directory; ++rank) {
    if (!state_.holders[state_.latest.originals[rank]].empty()) continue;
    return refuse(
        fmt::format("all copies of the image of rank {} are lost (see --checkpoint-copies and "
                    "--checkpoint-dir)",
                    rank));
  }
  awaited_ = {live.begin(), live.end()};
  for (const auto host : live) state_.send(host, protocol::clear_host{attempt_});
}

void rollback_coordinator::on_answer(protocol::host_index host) {
  const auto found = awaited_.find(host);
  if (found == awaited_.end()) return;
  if (awaited_.erase(found); !awaited_.empty()) return;
  if (step_ == step::copying) return launch();
  if (step_ == step::restoring) return finish();
  if (state_.heals_body) return gather_images();
  if (std::exchange(step_, step::undoing) == step::clearing) state_.storage.begin_undo();
  undo_next();
}

void rollback_coordinator::undo_next() {
  state_.storage.next_undo_step([this, attempt = attempt_](std::optional<undo_step> next) {
    if (!is_at(attempt)) return;
    if (!next) return gather_images();
    const auto live = state_.live_hosts();
    const auto same = std::ranges::find(live, next->host, [&](auto host) { return state_.hosts[host].name; });
    if (live.empty()) return;
    const protocol::host_index host = same == live.end() ? *live.begin() : *same;
    awaited_ = {host};
    state_.send(host, protocol::undo_changes{attempt, same == live.end(), std::move(next->required),
                                             std::move(next->records)});
  });
}

bool rollback_coordinator::place() {
  const std::vector<process_id>& originals = state_.latest.originals;
  where_ = first_placement_;
  const bool goes_by_ids = !originals.empty() && !state_.heals_body;
  if (goes_by_ids) where_.ranks.clear();
  // A process that is spawned later shares memory with the ranks whose ids name its host, so they stay there.
  for (std::int32_t rank = 0; goes_by_ids && rank < std::ssize(originals); ++rank)
    where_.ranks.push_back({rank, host_of(originals[rank])});
  try {
    spawner::relocate(where_, originals, state_.hosts, world_.policy);
  } catch (const std::invalid_argument& mistake) {
    return refuse(mistake.what()), false;
  }
  // The ranks of a body move only if they must, since their hosts hold its checkpoints.
  if (state_.heals_body) first_placement_ = where_;
  return true;
}

void rollback_coordinator::gather_images() {
  // The loss of an image's last holder is about to be reviewed.
  if (std::ranges::any_of(state_.holders, [](const auto& image) { return image.second.empty(); })) return;
  const spawner::placement before = first_placement_;
  if (!place()) return;
  vacated_ = state_.live_hosts();
  std::erase_if(vacated_, [&](protocol::host_index host) { return !state_.hosts[host].is_draining; });
  step_ = step::copying;
  if (!state_.has_directory) copy_images();
  if (state_.heals_body) copy_parts(before);
  if (awaited_.empty()) launch();
}

void rollback_coordinator::copy_images() {
  const std::vector<process_id>& originals = state_.latest.originals;
  const auto lasting = state_.lasting_hosts();
  // Otherwise the next checkpoint makes up for the copies that are lost.
  const bool restores_copies = state_.heals_body || !vacated_.empty();
  std::map<std::pair<protocol::host_index, protocol::host_index>, std::vector<process_id>> copies;
  for (std::size_t rank = 0; rank < originals.size(); ++rank) {
    const auto& holders = state_.holders[originals[rank]];
    std::set<protocol::host_index> wanted{where_.ranks[rank].host};
    std::ranges::set_intersection(holders, lasting, std::inserter(wanted, wanted.end()));
    for (auto next = lasting.begin();
         restores_copies && next != lasting.end() && wanted.size() <= state_.copies; ++next)
      wanted.insert(*next);
    for (const auto each : wanted) {
      if (!holders.contains(each)) copies[{*holders.begin(), each}].push_back(originals[rank]);
    }
  }
  for (auto& [route, images] : copies) {
    awaited_.insert(route.second);
    state_.send(route.first,
                protocol::copy_images{attempt_, state_.latest.attempt, route.second, std::move(images)});
  }
}

void rollback_coordinator::copy_parts(const spawner::placement& before) {
  for (const protocol::host_index host : vacated_) {
    const auto moved = std::ranges::find(before.ranks, host, &protocol::rank_placement::host);
    const protocol::host_index heir = where_.ranks[moved == before.ranks.end() ? 0 : moved->rank].host;
    awaited_.insert(heir);
    state_.send(host, protocol::copy_parts{attempt_, heir});
  }
}

void rollback_coordinator::receive(protocol::host_index host, const protocol::images_stored& news) {
  for (const process_id original : news.originals) state_.holders[original].insert(host);
  on_answer(host);
}

void rollback_coordinator::receive(protocol::host_index host, const protocol::ranks_restored& news) {
  if (std::ranges::count(where_.ranks, host, &protocol::rank_placement::host) == news.count) on_answer(host);
}

void rollback_coordinator::receive(protocol::host_index host, const protocol::step_failed& news) {
  const auto give_up = [this, attempt = attempt_,
                        cause = fmt::format("on {}: {}", state_.hosts[host].name, news.cause)] {
    if (is_at(attempt)) refuse(cause);
  };
  // A copy breaks off when the other host dies, which is known only later.
  if (step_ == step::copying) return state_.out.after(2 * state_.job.failure_timeout(), give_up);
  give_up();
}

void rollback_coordinator::launch() {
  const checkpoint_record& latest = state_.latest;
  const std::string again = "output since then may come again";
  if (std::exchange(is_resuming_, false)) {
    state_.out.tell_user(
        latest.attempt == 0
            ? "the earlier run took no checkpoint, so the job starts again, with its files put back"
            : fmt::format("resuming from checkpoint {}; {}", latest.number, again));
  } else if (step_ != step::none && !is_moving_) {
    state_.out.tell_user(fmt::format("going back {} to {}; {}", inspection::span_of(lost_seconds_),
                                     inspection::name_of_checkpoint(latest.number), again));
  }
  if (step_ != step::none)
    state_.out.add_to_journal(inspection::entry_kind::rolled_back{latest.number, lost_seconds_});

  state_.job.origin() = {attempt_};
  if (latest.attempt == 0) {
    state_.job.start_world(world_, where_);
  } else {
    restore_worlds();
  }
  state_.input_before = latest.input_read;
  state_.out.feed_input(state_.job.input_host(), latest.input_read);
  if (latest.attempt == 0) finish();
}

std::vector<std::pair<spawner::world_request, spawner::placement>> rollback_coordinator::saved_worlds()
    const {
  std::vector<std::pair<spawner::world_request, spawner::placement>> all;
  for (auto next = where_.ranks.begin(); const saved_world& saved : state_.latest.worlds) {
    auto& [world, where] = all.emplace_back(
        spawner::world_request{}, spawner::placement{{}, where_.universe_size, where_.oversubscribed});
    for (const auto& [command, ranks] : saved) {
      for (std::int32_t count = 0; count < ranks; ++count, ++next) {
        where.ranks.push_back({static_cast<std::int32_t>(where.ranks.size()), next->host,
                               static_cast<std::int32_t>(world.programs.size()), next->cpus});
      }
      world.programs.push_back({{command}});
    }
  }
  return all;
}

protocol::launch_origin rollback_coordinator::origin_for(const std::vector<process_id>& ids) const {
  protocol::launch_origin origin{attempt_, state_.latest.attempt};
  for (std::size_t rank = 0; const process_id id : ids)
    origin.aliases.push_back({state_.latest.originals[rank++], id});
  std::ranges::sort(origin.aliases, {}, &process_alias::current);
  return origin;
}

void rollback_coordinator::restore_worlds() {
  const auto ids = spares_.empty() ? state_.job.next_ids(where_.ranks) : std::exchange(spares_, {});
  state_.job.origin() = origin_for(ids);
  step_ = step::restoring;
  awaited_.clear();
  for (const protocol::rank_placement& rank : where_.ranks) {
    if (!awaited_.contains(rank.host)) awaited_.insert(rank.host);
  }
  for (auto next = ids.begin(); const auto& [world, where] : saved_worlds()) {
    const auto first = std::exchange(next, next + std::ssize(where.ranks));
    state_.job.start_world(world, where, {first, next});
  }
  state_.job.origin().checkpoint = 0;
}

void rollback_coordinator::finish() {
  if (std::exchange(step_, step::none) == step::restoring) {
    state_.job.broadcast(protocol::checkpoint_order{protocol::resume_ranks{attempt_, true}});
    state_.out.add_to_journal(inspection::entry_kind::restored{seconds_since(began_)});
  }
  state_.left_at = std::chrono::steady_clock::now();
  // Their images have been copied, unless the drain began during this rollback.
  for (auto& [image, hosts] : state_.holders)
    std::erase_if(hosts, [&](protocol::host_index host) { return vacated_.contains(host); });
  owner_.on_running();
  state_.out.review_drains();
}

void rollback_coordinator::refuse(const std::string& cause) {
  state_.job.stop(1, fmt::format("cannot go back to {}: {}",
                                 inspection::name_of_checkpoint(state_.latest.number), cause));
}

}  // namespace troupe::supervisor
