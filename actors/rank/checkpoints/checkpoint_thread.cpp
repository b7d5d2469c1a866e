#include "actors/rank/checkpoints/checkpoint_thread.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "actors/rank/introspection/crash_note.hpp"
#include "images/threads/stopped_threads.hpp"
#include "os/process/limits.hpp"
#include "os/process/threads.hpp"

namespace troupe {
namespace {

/// A thread that waits for a file server, or in vfork, takes no signal.
constexpr std::chrono::seconds longest_stop{2};
/// Well below the time for which the supervisor lets the other ranks wait.
constexpr std::chrono::seconds longest_head_start{1};

bool has_child_process() {
  siginfo_t any{};
  return ::waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

}  // namespace

checkpoint_thread::checkpoint_thread(os::descriptor socket, rank_actor& rank, rank_lock& lock,
                                     network& others, host_binding& host)
    : socket_(std::move(socket)), rank_(rank), lock_(lock), network_(others), host_(host) {
  rank_.subscribe(*this);
}

void checkpoint_thread::start() {
  if (thread_.joinable()) return;
  const os::signals_blocked for_the_thread;
  thread_ = os::start_thread([this] {
    ::pthread_setname_np(::pthread_self(), "troupe-heal");
    images::prepare_to_stop_threads();
    while (!is_finishing_) {
      if (receive().what == signal::kind::hold) take_part();
    }
  });
}

void checkpoint_thread::finish() {
  is_finishing_ = true;
  ::shutdown(socket_.get(), SHUT_RD);
  if (thread_.joinable()) lock_.without([this] { thread_.join(); });
}

void checkpoint_thread::note_sent(const protocol::from_rank& message) {
  if (const auto* part = std::get_if<protocol::contribution>(&message)) {
    undecided_.push_back(*part);
    has_contributed_since_hold_ = true;
  }
  is_finalizing_ |= std::holds_alternative<protocol::finalizing>(message);
  if (std::holds_alternative<protocol::node_request>(message)) ++unanswered_requests_;
}

void checkpoint_thread::on_mail(const protocol::to_rank& mail) {
  if (const auto* order = std::get_if<protocol::drain_network>(&mail)) drain_order_ = *order;
  if (const auto* decided = std::get_if<protocol::decision>(&mail)) {
    std::erase_if(undecided_, [&](const protocol::contribution& part) {
      return part.context == decided->context && part.round == decided->round;
    });
  }
  if (std::holds_alternative<protocol::node_reply>(mail)) --unanswered_requests_;
}

void checkpoint_thread::take_part() {
  lock_.lock_briefly();
  has_contributed_since_hold_ = false;
  rank_.tell(protocol::rank_held{attempt_, network_.hold()});
  const bool is_restored = drain() && await_other_ranks() && stop_and_fork();
  if (is_restored) {
    host_.rejoin();
    network_.reconnect();
    for (protocol::contribution& part : std::exchange(undecided_, {})) rank_.tell(std::move(part));
    if (is_finalizing_) rank_.tell(protocol::finalizing{});
  }
  const auto resumed = std::chrono::steady_clock::now();
  network_.release();
  lock_.unlock();
  // The supervisor's interval includes the restart of UCX. If that is longer, the program would never run.
  std::this_thread::sleep_for(
      std::min<std::chrono::nanoseconds>(std::chrono::steady_clock::now() - resumed, longest_head_start));
}

// It runs no task, so no callback of the program's comes to this thread.
bool checkpoint_thread::drain() {
  for (;;) {
    rank_.progress().take_mail();
    const bool has_progressed = network_.poll();
    if (drain_order_ && drain_order_->attempt == attempt_ && network_.is_drained(drain_order_->expected))
      return true;
    std::array<pollfd, 3> watched{
        {{socket_.get(), POLLIN}, {host_.link(), POLLIN}, {network_.descriptor(), POLLIN}}};
    const int limit = has_progressed ? 0 : static_cast<int>(2 * rank_.failure_timeout().count());
    if (::poll(watched.data(), watched.size(), limit) == 0 && !has_progressed)
      return send(signal::kind::busy), false;
    if (watched[0].revents != 0) return false;
  }
}

bool checkpoint_thread::await_other_ranks() {
  send(signal::kind::drained);
  for (std::array<pollfd, 2> watched{{{socket_.get(), POLLIN}, {-1, POLLIN}}}; watched[0].revents == 0;) {
    watched[1].fd = network_.finish_sending();
    ::poll(watched.data(), watched.size(), -1);
  }
  return receive().what == signal::kind::stop;
}

bool checkpoint_thread::stop_and_fork() {
  using enum signal::kind;
  network_.close_devices();
  if (unanswered_requests_ > 0 || has_contributed_since_hold_) return send(busy), false;
  for (const auto& own : {host_.descriptors(), network_.descriptors(), {socket_.get(), host_.link()}}) {
    for (const int file : own) send(library_descriptor, file);
  }
  images::restart_point& restart = images::own_restart_point();
  restart.link = host_.link();
  restart.checkpoint_socket = socket_.get();

  bool is_restored = false;
  if (const pid_t thread = images::stop_threads(longest_stop); thread != 0) {
    send(thread_running, thread);
  } else if (has_child_process()) {
    send(has_child);
  } else {
    send(stopped, reinterpret_cast<std::int64_t>(&restart));
    if (receive().what == fork) {
      const pid_t child = images::fork_for_image();
      is_restored = child == 0;
      if (is_restored) note_crashes_of_restored_process();
      send(is_restored ? restored : forked, child);
      receive();
    }
  }
  images::resume_threads();
  return is_restored;
}

void checkpoint_thread::send(signal::kind what, std::int64_t value) const {
  const signal message{what, attempt_, value};
  while (::send(socket_.get(), &message, sizeof message, MSG_NOSIGNAL) < 0 && errno == EINTR) continue;
}

checkpoint_thread::signal checkpoint_thread::receive() {
  signal message{};
  ssize_t size = 0;
  while ((size = ::recv(socket_.get(), &message, sizeof message, MSG_WAITALL)) < 0 && errno == EINTR)
    continue;
  if (size == 0 && is_finishing_) return {signal::kind::resume};
  // The supervisor is gone, so this rank counts as dead.
  if (size != sizeof message) ::kill(::getpid(), SIGKILL);
  attempt_ = message.attempt;
  return message;
}

}  // namespace troupe
