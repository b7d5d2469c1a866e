#include "actors/supervisor/node/processes/rank_processes.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "actors/supervisor/node/processes/rank_command.hpp"
#include "os/home_processor.hpp"
#include "os/io/stream.hpp"
#include "os/memory/memory_file.hpp"
#include "os/process/cgroup.hpp"
#include "os/process/descendants.hpp"
#include "transport/host/wake.hpp"

namespace troupe::supervisor {
namespace {

/// Giving back memory can wait until the news of a death has gone round.
constexpr std::chrono::milliseconds reap_delay{10};

// As a shell has them.
constexpr int status_not_found = 127, status_cannot_run = 126;

/// Such a rank would hold up the supervisor for as long as it takes to load. So it starts last, and the
/// supervisor then moves to where the earlier ones wait for it.
bool takes_this_processor(const protocol::rank_placement& placed) {
  return std::ranges::count(placed.cpus, static_cast<std::uint32_t>(::sched_getcpu())) > 0;
}

/// For a rank that was killed while it was being started, and so has been reported as ended.
void discard(std::future<child_process::started> result) try {
  ::killpg(result.get().process.pid(), SIGKILL);
} catch (const std::runtime_error&) {
  return;
}

}  // namespace

rank_processes::rank_processes(os::event_loop& loop, shm::segment memory, const protocol::job_settings& job,
                               child_process::observer& parent, const job_sender& send, output_relay& output,
                               input_feed& input)
    : loop_(loop),
      terminal_output_(job.terminal_output),
      streams_(job.streams),
      parent_(parent),
      send_(send),
      output_(output),
      input_(input),
      memory_(std::move(memory)),
      next_start_(loop, [this] { start_next(); }),
      reap_timer_(loop, [this] { reap_ended(); }) {
  preparation_.start();
}

void rank_processes::prepare() {
  starter_.prepare();
  kills_for_memory_ = os::kills_for_memory();
}

bool rank_processes::reads_input(const protocol::launch& order, std::size_t placed) const {
  return order.world.index == 0 &&
         std::cmp_equal(order.ranks[placed].rank, streams_.reader_among(order.world.members.size()));
}

void rank_processes::launch(protocol::launch order) {
  const auto shared = std::make_shared<const protocol::launch>(std::move(order));
  for (std::size_t placed = 0; placed < shared->ranks.size(); ++placed) {
    const process_id id = shared->processes[placed];
    if (auto spare = spares_.extract(id)) {
      add_running(id, std::move(spare.mapped()));
    } else if (const auto unstarted = waiting_.find(id); unstarted != waiting_.end()) {
      unstarted->second.is_spare = false;
    } else {
      waiting_[id] = {shared, placed, reads_input(*shared, placed) ? input_.open_next() : os::descriptor()};
    }
    if (reads_input(*shared, placed)) input_.switch_to_next();
  }
  count_surplus();
  next_start_.start();
}

void rank_processes::start_spares(protocol::launch order) {
  const auto shared = std::make_shared<const protocol::launch>(std::move(order));
  for (std::size_t placed = 0; placed < shared->ranks.size(); ++placed) {
    waiting_[shared->processes[placed]] = {
        shared, placed, reads_input(*shared, placed) ? input_.open_next() : os::descriptor(), true};
  }
  next_start_.start();
}

void rank_processes::drop_spares() {
  const auto forget = [this](process_id id) {
    commands_->forget(id);
    memory_.release(id);
    return true;
  };
  std::erase_if(waiting_, [&](const auto& entry) { return entry.second.is_spare && forget(entry.first); });
  for (const auto& [id, spare] : std::exchange(spares_, {})) {
    spare.process.signal(SIGKILL);
    forget(id);
  }
}

void rank_processes::adopt(process_id rank, pid_t pid, os::descriptor link) {
  auto found = os::process::find(pid);
  if (!found) return on_ended({rank, pid, protocol::progress::in_use});
  child_process::observer& self = *this;
  running_.emplace(rank, std::make_unique<child_process>(loop_, rank, std::move(*found), memory_, self));
  count_surplus();
  on_attached(rank, pid, std::move(link));
}

void rank_processes::release_singleton(process_id rank) {
  if (const auto found = running_.find(rank); found != running_.end()) found->second->finish();
}

void rank_processes::start_next() {
  if (waiting_.empty() || suspended_ || !starter_.idle()) return;
  auto next = waiting_.begin();
  const bool is_last = waiting_.size() == 1;
  const bool shares_processor = takes_this_processor(next->second.order->ranks[next->second.placed]);
  if (shares_processor && !is_last) ++next;
  attempt(next->first, [&] { start(next->first, next->second); });
  if (shares_processor && is_last) os::move_to_another_processor(0);
}

void rank_processes::attempt(process_id id, const std::function<void()>& step) {
  try {
    return step();
  } catch (const not_found& missing) {
    refuse(id, missing.what(), status_not_found);
  } catch (const std::runtime_error& obstacle) {
    refuse(id, obstacle.what(), status_cannot_run);
  }
  next_start_.start();
}

void rank_processes::start(process_id id, pending_start& rank) {
  (void)memory_.place_of_page(id);  // If there is no room, the launch fails before the process starts.
  const protocol::world_index world = rank.order->world.index;
  const std::int32_t number = rank.order->ranks[rank.placed].rank;
  std::array streams{rank.input ? std::move(rank.input) : os::open_null(),
                     output_.open(id, {world, number, protocol::stream::out}, terminal_output_),
                     streams_.merges_errors
                         ? os::descriptor()
                         : output_.open(id, {world, number, protocol::stream::err}, false)};
  std::function make_command = [order = rank.order, placed = rank.placed] {
    return command_for(*order, placed);
  };
  if (commands_ != nullptr) make_command = commands_->prepare(rank.order, rank.placed);
  starter_.run(
      [make_command = std::move(make_command), streams = std::move(streams)] {
        os::command what = make_command();
        std::ranges::transform(streams, what.streams.begin(), &os::descriptor::get);
        if (!streams[STDERR_FILENO]) what.streams[STDERR_FILENO] = what.streams[STDOUT_FILENO];
        return child_process::start(std::move(what));
      },
      std::bind_front(&rank_processes::on_started, this, id));
}

void rank_processes::on_started(process_id id, std::future<child_process::started> result) {
  if (waiting_.contains(id)) {
    attempt(id, [&] {
      if (waiting_.at(id).is_spare) {
        spares_.emplace(id, result.get());
      } else {
        add_running(id, result.get());
      }
      waiting_.erase(id);
      if (waiting_.empty() && on_all_started_) std::exchange(on_all_started_, nullptr)();
    });
  } else {
    discard(std::move(result));
  }
  reap_orphans();
  start_next();
}

void rank_processes::add_running(process_id id, child_process::started child) {
  child_process::observer& self = *this;
  auto added = std::make_unique<child_process>(loop_, id, std::move(child), memory_, self);
  if (suspended_) added->signal(SIGSTOP);
  running_.emplace(id, std::move(added));
}

void rank_processes::refuse(process_id failed, const std::string& cause, int status) {
  // The launch that needs them will meet the same obstacle, and report it.
  if (waiting_.at(failed).is_spare) return drop_spares();
  const protocol::world_index world = waiting_.at(failed).order->world.index;
  std::vector<process_id> unstarted;
  for (const auto& [id, rank] : waiting_) {
    if (rank.order->world.index == world) unstarted.push_back(id);
  }
  const std::string& host = waiting_.at(unstarted[0]).order->host_name;
  send_(protocol::launch_failed{world, fmt::format("on {}: {}", host, cause), status});
  for (const process_id id : unstarted) kill(id);
}

void rank_processes::kill(process_id rank) {
  if (const auto found = running_.find(rank); found != running_.end()) found->second->signal(SIGKILL);
  if (waiting_.erase(rank) > 0) {
    on_ended({rank, 0, protocol::progress::never_used, os::exit_status{.signal = SIGKILL}});
  }
}

void rank_processes::signal_all(int number) {
  for (const auto& [id, rank] : running_) rank->signal(number);
  if (number == SIGSTOP || number == SIGCONT) suspended_ = number == SIGSTOP;
  next_start_.start();
}

void rank_processes::announce_mail(process_id rank) {
  if (const auto found = running_.find(rank); found != running_.end())
    shm::announce_mail(found->second->page());
}

void rank_processes::watch_closely(process_id rank) {
  if (const auto found = running_.find(rank); found != running_.end()) found->second->watch_closely(memory_);
}

os::descriptor rank_processes::open_window_file(process_id owner, int descriptor) const {
  const auto found = running_.find(owner);
  return found == running_.end() ? os::descriptor() : os::memory_file::open(found->second->pid(), descriptor);
}

void rank_processes::wake_voters() {
  for (const auto& [id, rank] : running_) {
    if (rank->page().voting_slots_used > 0 && !rank->page().is_finalizing) shm::wake(id, rank->page());
  }
}

void rank_processes::on_attached(process_id rank, pid_t pid, os::descriptor link) {
  parent_.on_attached(rank, pid, std::move(link));
}

void rank_processes::on_ended(const protocol::ended& news) {
  if (const auto found = running_.find(news.process); found != running_.end())
    host_page_.as<shm::host_page>().set_dormant(found->second->page(), false);
  has_unexplained_kill_ |= news.status && news.status->number() == 128 + SIGKILL;
  unreaped_.insert(running_.extract(news.process));
  count_surplus();
  reap_timer_.start(reap_delay);
  output_.drain(news.process);
  parent_.on_ended(news);
}

void rank_processes::look_for_cause_of_kills() {
  if (!std::exchange(has_unexplained_kill_, false)) return;
  const std::uint64_t before = std::exchange(kills_for_memory_, os::kills_for_memory());
  if (kills_for_memory_ > before) send_(protocol::out_of_memory{});
}

void rank_processes::reap_ended() {
  look_for_cause_of_kills();
  // The dead have had their `pid` cleared, so nobody starts a copy that is not seen here.
  std::set<pid_t> in_use;
  for (const auto& [id, rank] : running_) in_use.insert(rank->page().copying_with);
  std::erase_if(unreaped_, [&](const auto& entry) {
    if (in_use.contains(entry.second->pid()) || entry.second->is_watched_closely()) return false;
    entry.second->reap();
    memory_.release(entry.first);
    return true;
  });
  if (!unreaped_.empty()) reap_timer_.start(reap_delay);
  reap_orphans();
}

void rank_processes::reap_orphans() const {
  if (!starter_.idle()) return;  // The rank that is being started would be taken for one.
  os::reap_orphans([&](pid_t pid) {
    const auto owns = [&](const auto& entry) { return entry.second->owns(pid); };
    const auto is_it = [&](const auto& spare) { return spare.second.process.pid() == pid; };
    return std::ranges::any_of(unreaped_, owns) || std::ranges::any_of(running_, owns) ||
           std::ranges::any_of(spares_, is_it);
  });
}

std::optional<pid_t> rank_processes::find_adopted_process() const {
  std::set<pid_t> others = os::children();
  for (const auto& [id, rank] : running_) others.erase(rank->pid());
  for (const pid_t child : others) {
    const std::string status = os::read_proc(fmt::format("/proc/{}/status", child));
    const bool is_own = status.starts_with("Name:\ttroupe-"),
               is_alive = status.find("\nVmSize:") != std::string::npos;
    if (is_alive && !is_own) return child;
  }
  return std::nullopt;
}

void rank_processes::kill_leftovers(std::function<void()> then) {
  reap_ended();
  // On the starter's thread, so that it comes after any start that is under way.
  starter_.run([] { return os::kill_descendants(), true; },
               [then = std::move(then)](std::future<bool> /*done*/) { then(); });
}

void rank_processes::kill_everything() {
  look_for_cause_of_kills();
  waiting_.clear();
  spares_.clear();
  for (const auto& [id, rank] : running_) rank->abandon();
  for (const auto& [id, rank] : running_) rank->await_end_if_abandoned();
  running_.clear();
  unreaped_.clear();
  reap_orphans();
  os::kill_descendants();
}

void rank_processes::count_surplus() {
  host_page_.as<shm::host_page>().surplus =
      static_cast<int>(running_.size() + waiting_.size()) - static_cast<int>(processors_);
}

}  // namespace troupe::supervisor
