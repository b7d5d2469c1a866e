#include "actors/rank/startup/rank_process.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>

#include <cstdio>
#include <random>
#include <thread>

#include "actors/rank/introspection/crash_note.hpp"
#include "actors/rank/introspection/wait_reporter.hpp"
#include "actors/rank/mail_listener.hpp"
#include "actors/rank/startup/own_supervisor.hpp"
#include "images/threads/process_settings.hpp"
#include "os/memory/memory_checkers.hpp"
#include "transport/shm/shm_transport.hpp"

namespace troupe {
namespace {

supervisor_link::attachment singleton_attachment() {
  const process_id self = make_process_id(std::random_device{}() % (1U << job_bits), 0, 1);
  return {.welcome = {.self = self,
                      .world = {self},
                      .world_context = make_context(static_cast<std::uint64_t>(self), 0, false),
                      .universe_size = std::max(1, static_cast<int>(std::thread::hardware_concurrency())),
                      .fault_tolerant = true}};
}

os::home_processor home_of(const protocol::welcome& welcome) {
  std::vector<process_id> local = welcome.world.all();
  std::erase_if(local, [&](process_id id) { return node_of(id) != node_of(welcome.self); });
  return {serial_of(local[0]),
          static_cast<std::uint32_t>(std::ranges::find(local, welcome.self) - local.begin()),
          static_cast<std::uint32_t>(local.size())};
}

void prepare_direct_copies(int link, shm::process_page& page) {
  ucred supervisor{};
  socklen_t size = sizeof supervisor;
  if (::getsockopt(link, SOL_SOCKET, SO_PEERCRED, &supervisor, &size) != 0) return;
  // The kernel gives 0 for a process outside the caller's PID namespace.
  page.has_own_pids = supervisor.pid == 0;
  // Under the Yama security module a process may be copied from only by the descendants of one that it names.
  ::prctl(PR_SET_PTRACER, supervisor.pid);
}

}  // namespace

rank_process::rank_process(rank_lock& lock, communicator_namer name_communicators)
    : lock_(lock),
      attachment_(attach()),
      segment_(attachment_.supervisor ? shm::segment(std::move(attachment_.segment))
                                      : shm::segment::create()),
      host_page_(segment_.map_host_page()),
      page_(segment_.map_page(attachment_.welcome.self)),
      sleeper_(attachment_.welcome.self, page_.as<shm::process_page>(),
               attachment_.supervisor ? attachment_.supervisor->link() : -1),
      rank_(attachment_.welcome,
            {page_.as<shm::process_page>(), host_page_.as<shm::host_page>(), sleeper_, lock,
             [this] { attachment_.supervisor->run(); }, home_of(attachment_.welcome)},
            uplink()) {
  rank_.progress().add(
      std::make_unique<shm::shm_transport>(segment_, rank_.id(), rank_.page(), rank_.messages()));
  network_.emplace(rank_);
  if (is_inspectable)
    wait_reporter_ = std::make_unique<wait_reporter>(rank_, segment_, lock, name_communicators);
  if (!attachment_.supervisor) return;
  if (is_inspectable) note_crashes();
  if (attachment_.is_direct) {
    // Under Yama. The tasks of a host need not descend from any one process of this user.
    ::prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    await_job_at_exit(rank_);
  } else {
    prepare_direct_copies(attachment_.supervisor->link(), rank_.page());
  }
  rank_.receive_earlier_failures();
  if (attachment_.checkpoint_socket && rank_.tolerance().leave_failures_to_supervisors())
    make_checkpoint_thread(std::move(attachment_.checkpoint_socket));
}

void rank_process::make_checkpoint_thread(os::descriptor socket) {
  host_binding& host = *this;
  checkpoints_ = std::make_unique<checkpoint_thread>(std::move(socket), rank_, lock_, *network_, host);
}

void rank_process::end_checkpoint_thread() {
  if (checkpoints_) checkpoints_->finish();
  checkpoints_.reset();
  attachment_.checkpoint_socket = {};
}

protocol::body_may_run rank_process::enter_body(protocol::heals rules) {
  const char* const call = current_call();
  rank_.tolerance().take_back_failures();
  end_checkpoint_thread();
  const bool was_locked = lock_.is_threaded();
  lock_.enable();
  auto order = [&] {
    const rank_guard guard(lock_);
    set_current_call(call);
    if (os::has_memory_checker()) {
      rules.obstacle = "runs under a memory checker";
    } else {
      make_checkpoint_thread(std::move(*rank_.ask_node(protocol::open_checkpoint_socket{}).files.at(0)));
      checkpoints_->start();
    }
    const auto offset = images::continuous_time() - std::chrono::system_clock::now().time_since_epoch();
    mail_listener<protocol::body_may_run> answer(rank_);
    rank_.tell(std::move(rules));
    answer.wait();
    end_checkpoint_thread();
    // Times in kept memory must not lie in the future.
    if (has_aliases())
      images::advance_continuous_time(std::chrono::system_clock::now().time_since_epoch() + offset);
    return answer.wait();
  }();
  lock_.enable(was_locked);
  return order;
}

std::vector<int> rank_process::descriptors() const {
  std::vector<int> all{sleeper_.wake_socket()};
  for (const os::descriptor& file : segment_.files()) all.push_back(file.get());
  return all;
}

// troupe-restore has mapped the new host's shared memory where the old was.
void rank_process::rejoin() {
  segment_ = shm::segment(attachment_.supervisor->rejoin());
  sleeper_.reopen_wake_socket();
  prepare_direct_copies(link(), rank_.page());
  rank_.progress().release_delayed_tasks();
}

rank_process::~rank_process() = default;

supervisor_link::attachment rank_process::attach() {
  auto attached = supervisor_link::attach([this](const protocol::to_rank& mail) { rank_.receive(mail); });
  return attached ? std::move(*attached) : singleton_attachment();
}

void rank_process::find_supervisor() {
  if (rank_.is_supervised()) return;
  attachment_ = supervisor_link::attach(start_adopter(rank_, segment_),
                                        [this](const protocol::to_rank& mail) { rank_.receive(mail); });
  is_singleton_ = true;
  await_job_at_exit(rank_);
  sleeper_.watch(attachment_.supervisor->link());
  rank_.attach_supervisor(std::move(attachment_.welcome), uplink());
}

rank_actor::uplink rank_process::uplink() {
  if (!attachment_.supervisor) return nullptr;
  return [this](const protocol::from_rank& message) {
    if (checkpoints_) checkpoints_->note_sent(message);
    attachment_.supervisor->send(message);
  };
}

void rank_process::abort(std::optional<std::vector<process_id>> victims, int code, std::string cause) {
  std::fflush(nullptr);
  if (!rank_.is_supervised() || is_singleton_) {
    fmt::print(stderr, "troupe: {}\n", cause);
    std::_Exit(code);
  }
  rank_.tell(protocol::abort{std::move(victims), code, std::move(cause)});
  for (;;) rank_.progress().wait_until([] { return false; });
}

}  // namespace troupe
