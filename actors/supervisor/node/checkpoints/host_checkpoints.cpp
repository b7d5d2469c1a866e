#include "actors/supervisor/node/checkpoints/host_checkpoints.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <csignal>

#include "actors/supervisor/node/checkpoints/restore_command.hpp"
#include "actors/supervisor/node/processes/rank_command.hpp"
#include "images/files/undo.hpp"
#include "os/io/local_socket.hpp"
#include "os/io/stream.hpp"
#include "os/process/descendants.hpp"
#include "os/text.hpp"

namespace troupe::supervisor {
namespace {

std::string name_of_task(pid_t task) {
  return os::join(os::split(os::read_proc(fmt::format("/proc/{}/comm", task))));
}

}  // namespace

host_checkpoints::fork_handle::~fork_handle() { process.signal(SIGKILL); }

host_checkpoints::host_checkpoints(os::event_loop& loop,
                                   const std::optional<protocol::heal_settings>& settings,
                                   std::optional<os::duration> lease, rank_processes& ranks,
                                   output_relay& output, input_feed& input, kept_parts& parts, effects out)
    : loop_(loop),
      ranks_(ranks),
      output_(output),
      input_(input),
      parts_(parts),
      out_(std::move(out)),
      store_(std::make_shared<image_store>(settings ? settings->directory : "")) {
  if (settings)
    tracker_.emplace(loop, settings->directory.empty() ? "" : settings->directory + '/', lease, out_.report);
  ranks_.take_commands_from(*this);
}

// -- Starting ranks -----------------------------------------------------------------------------------------

host_checkpoints::member& host_checkpoints::add_member(process_id current, process_id original) {
  auto [own_end, ranks_end] = os::socket_pair();
  members_.erase(current);
  member& added =
      members_[current] = {{current, original}, std::move(own_end), protocol::pass_fd(std::move(ranks_end))};
  added.on_signal = std::make_unique<os::watch>(loop_, added.socket.get(), os::interest::reading,
                                                [this, current] { read_signal(current); });
  return added;
}

void host_checkpoints::on_launch(const protocol::launch& order) {
  const protocol::launch_origin& origin = order.origin;
  if (tracker_) tracker_->start_epoch(origin.epoch);
  const bool is_restored = origin.checkpoint != 0;
  // There is a launch for each world.
  if (is_restored && (!restores_ || attempt_ != origin.epoch)) {
    restores_ =
        std::make_shared<restore_commands>(store_, ranks_.memory(), tracker_ ? tracker_->history() : nullptr);
    attempt_ = origin.epoch;
    is_under_way_ = true;
  }
  for (const process_id id : order.processes) {
    if (const auto spare = members_.find(id); spare != members_.end()) {
      tell(spare->second, signal::kind::use_spare);
    } else if (is_restored || tracker_) {
      add_member(id, origin.original_of(id)).restores = is_restored ? restores_ : nullptr;
    }
  }
}

void host_checkpoints::start_spares(protocol::launch order) {
  const auto restores = std::make_shared<restore_commands>(store_, ranks_.memory(), nullptr);
  for (const process_id id : order.processes) {
    member& added = add_member(id, order.origin.original_of(id));
    added.restores = restores;
    added.is_spare = true;
  }
  ranks_.start_spares(std::move(order));
}

protocol::passed_fd host_checkpoints::open_socket(process_id rank) {
  const auto known = members_.find(rank);
  const process_id original = known == members_.end() ? rank : known->second.process.original;
  return std::exchange(add_member(rank, original).ranks_end, nullptr);
}

std::function<os::command()> host_checkpoints::prepare(std::shared_ptr<const protocol::launch> order,
                                                       std::size_t index) {
  const auto found = members_.find(order->processes[index]);
  member none, &starting = found == members_.end() ? none : found->second;
  auto socket = starting.restores ? std::exchange(starting.ranks_end, nullptr) : nullptr;
  return [order = std::move(order), index, track_files = tracker_ ? tracker_->installer() : [] {},
          restores = std::exchange(starting.restores, nullptr), socket = std::move(socket),
          is_spare = starting.is_spare] {
    track_files();
    return restores ? restores->command_for(*order, index, socket->get(), is_spare)
                    : command_for(*order, index);
  };
}

std::optional<protocol::passed_fd> host_checkpoints::on_attached(process_id rank) {
  const auto found = members_.find(rank);
  if (found == members_.end() || !found->second.ranks_end) return std::nullopt;
  return std::exchange(found->second.ranks_end, nullptr);
}

void host_checkpoints::on_ended(process_id rank) {
  members_.erase(rank);
  abandon_capture();
}

// -- Orders -------------------------------------------------------------------------------------------------

void host_checkpoints::receive(const protocol::checkpoint_order& order) {
  std::visit([this](const auto& held) { on(held); }, order);
}

void host_checkpoints::on(protocol::hold_ranks order) {
  abandon_capture();
  attempt_ = order.attempt;
  is_under_way_ = true;
  for (auto& [id, rank] : members_) {
    const auto running = ranks_.running().find(id);
    if (running == ranks_.running().end()) return fail({attempt_, id, "has ended", true});
    // Its wrapper is in no image, so what that does after the program would be lost.
    if (running->second->is_wrapped())
      return fail({attempt_, id, "is the child of a wrapper, which should start it with exec"});
    rank.process.pid = running->second->pid();
    rank.process.streams = running->second->streams();
    running->second->await_whole_end();
    rank.process.library_descriptors.clear();
  }
  if (const auto stray = ranks_.find_adopted_process())
    return fail({attempt_,
                 {},
                 fmt::format("a rank has left the process {} in the background", name_of_task(*stray)),
                 true});
  tell_ranks(signal::kind::hold);
}

void host_checkpoints::receive(process_id /*rank*/, const protocol::rank_held& news) {
  if (news.attempt != attempt_ || !is_under_way_) return;
  for (const auto& [receiver, bytes] : news.sent) sent_[receiver] += bytes;
  if (is_last_answer()) out_.report(protocol::ranks_held{attempt_, {sent_.begin(), sent_.end()}});
}

void host_checkpoints::on(const protocol::drain_ranks& order) {
  std::map<process_id, std::uint64_t> expected(order.expected.begin(), order.expected.end());
  for (const auto& [id, rank] : members_)
    out_.to_rank(id, protocol::drain_network{order.attempt, expected[id]});
}

// Even if this host has given the attempt up, since both ends of a link must shut UCX down.
void host_checkpoints::on(protocol::capture_ranks /*order*/) { tell_ranks(signal::kind::stop); }

void host_checkpoints::on(protocol::resume_ranks order) {
  if (!order.starts_epoch) abandon_capture();
  if (order.starts_epoch && tracker_) tracker_->start_epoch(order.attempt);
  restores_.reset();
  tell_ranks(signal::kind::resume);
}

void host_checkpoints::on(const protocol::copy_images& order) {
  out_.connect(order.to_host,
               [this, order](os::keyed_socket socket) { transfers_.send(order, std::move(socket)); });
}

void host_checkpoints::on(protocol::copy_parts order) {
  out_.connect(order.to_host,
               [this, order](os::keyed_socket socket) { transfers_.send(order, std::move(socket)); });
}

void host_checkpoints::on(protocol::keep_images order) {
  abandon_capture();
  file_worker_.run(
      [store = store_, order] { return store->keep_only(order.checkpoint, order.latest_attempt), true; },
      [](std::future<bool> /*done*/) {});
}

void host_checkpoints::on(protocol::clear_host order) {
  abandon_capture();
  restores_.reset();
  input_.close();
  ranks_.drop_spares();
  ranks_.kill_leftovers([this, order] {
    if (tracker_) tracker_->history()->inherited.rewind();
    out_.report(protocol::step_done{order.attempt});
  });
}

void host_checkpoints::on(const protocol::undo_changes& order) {
  for (const protocol::file_record& record : order.records) written_files_.insert(record.path);
  file_worker_.run([order, fence = tracker_->fence()] { return images::undo(order, fence), true; },
                   [this, attempt = order.attempt](std::future<bool> outcome) {
                     try {
                       outcome.get();
                       out_.report(protocol::step_done{attempt});
                     } catch (const std::runtime_error& problem) {
                       out_.report(protocol::step_failed{attempt, {}, problem.what()});
                     }
                   });
}

// -- The ranks' answers -------------------------------------------------------------------------------------

void host_checkpoints::read_signal(process_id rank) {
  member& from = members_.at(rank);
  signal news{};
  const ssize_t size = ::recv(from.socket.get(), &news, sizeof news, MSG_DONTWAIT);
  if (size == sizeof news) return on_signal(from, news);
  if (size >= 0 || errno != EAGAIN) from.on_signal.reset();
}

void host_checkpoints::on_signal(member& from, const signal& news) {
  using enum signal::kind;
  images::stopped_process& rank = from.process;
  const auto pid = static_cast<pid_t>(news.value);
  if (news.what == restored) {
    if (is_under_way_ && ++answers_ == members_.size())
      out_.report(protocol::ranks_restored{attempt_, static_cast<std::uint32_t>(answers_)});
    return;
  }
  if (auto child = news.what == forked && pid > 0 ? os::process::find(pid) : std::nullopt)
    forks_.emplace_back(std::move(*child));
  if (news.attempt != attempt_ || !is_under_way_) {
    if (news.what == forked)
      forks_.remove_if([&](const fork_handle& each) { return each.process.pid() == pid; });
    return;
  }
  switch (news.what) {
    case drained:
      if (is_last_answer()) out_.report(protocol::ranks_drained{attempt_});
      break;
    case library_descriptor: rank.library_descriptors.insert(static_cast<int>(news.value)); break;
    case stopped:
      rank.restart_point_at = news.value;
      // Only now does no rank write to another's memory.
      if (is_last_answer()) tell_ranks(fork);
      break;
    case forked:
      if (pid < 0) return fail({attempt_, rank.current, "cannot fork: " + os::describe_error(-pid)});
      rank.fork = pid;
      if (is_last_answer()) capture();
      break;
    case has_child: {
      const auto children = os::children_of(rank.pid);
      return fail({attempt_, rank.current,
                   "has the child process " + (children.empty() ? "" : name_of_task(*children.begin())),
                   true});
    }
    case thread_running:
      return fail(
          {attempt_, rank.current, fmt::format("has a thread that does not stop ({})", name_of_task(pid))});
    default: return fail({attempt_, rank.current, "waits for its supervisor", true});
  }
}

bool host_checkpoints::is_last_answer() {
  if (++answers_ < members_.size()) return false;
  answers_ = 0;
  return true;
}

void host_checkpoints::tell(const member& rank, signal::kind what) const {
  const signal order{what, attempt_};
  ::send(rank.socket.get(), &order, sizeof order, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void host_checkpoints::tell_ranks(signal::kind what) {
  for (const auto& [id, rank] : members_) tell(rank, what);
}

void host_checkpoints::capture() {
  std::vector<images::stopped_process> all;
  protocol::images_stored stored{attempt_};
  for (const auto& [id, rank] : members_) {
    all.push_back(rank.process);
    stored.originals.push_back(rank.process.original);
  }
  if (tracker_) written_files_.merge(tracker_->take_written());
  capture_.emplace(
      loop_, attempt_, std::move(all), ranks_.memory(), store_, written_files_,
      tracker_ ? tracker_->history() : nullptr,
      capture_run::callbacks{[this] { on_captured(); },
                             [this, stored](std::uint64_t bytes) mutable {
                               stored.bytes = bytes;
                               written_files_.clear();
                               abandon_capture();
                               out_.report(std::move(stored));
                             },
                             [this](protocol::step_failed failure) { fail(std::move(failure)); }});
}

void host_checkpoints::on_captured() {
  // What a rank has printed is in no image, so it must not stay on a host that may be lost.
  output_.drain_all();
  out_.report(protocol::ranks_captured{attempt_, input_.bytes_read()});
}

void host_checkpoints::fail(protocol::step_failed failure) {
  abandon_capture();
  out_.report(std::move(failure));
}

void host_checkpoints::abandon_capture() {
  capture_.reset();
  forks_.clear();
  sent_.clear();
  answers_ = 0;
  is_under_way_ = false;
}

}  // namespace troupe::supervisor
