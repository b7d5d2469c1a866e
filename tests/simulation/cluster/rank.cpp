#include "tests/simulation/cluster/rank.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "model/settings.hpp"
#include "transport/host/wake.hpp"

namespace troupe::simulation {
namespace {

constexpr duration longest_start = 20ms, longest_preemption = 300us, longest_wake_up = 30us,
                   page_release_delay = 10ms;

/// Any wait that may sleep does so before this many.
constexpr int most_yields_in_a_row = 1000;

kernel_scope* current_kernel = nullptr;
rank* current_rank = nullptr;

}  // namespace

kernel_scope::kernel_scope() {
  current_kernel = this;
  value_of(setting::spin_time) = 0;
}

kernel_scope::~kernel_scope() { current_kernel = nullptr; }

rank::rank(host& parent, process_id id, protocol::program started_as, stage& shared)
    : process(parent, id),
      started_as(std::move(started_as)),
      shared(shared),
      page_(shared.routes.endpoint_of(id).page) {
  after(time.random.up_to(longest_start), [this] { attach(); });
}

void rank::on_attached() { page_.pid = ::getpid(); }

void rank::on_welcome(protocol::welcome welcome) {
  welcome.earlier_failures.for_each(
      [&](const protocol::down& notice) { shared.checker.on_mail(*this, notice); });
  fibre_.emplace([this, welcome = std::move(welcome)] {
    try {
      run_program(welcome);
    } catch (const std::exception& problem) {
      require(false, std::string("no exception gets out of a program, but this did: ") + problem.what());
    }
    exit({});
  });
  resume_after({});
}

void rank::run_program(protocol::welcome welcome) {
  shm::host_page host_page{};
  shm::sleeper sleeper(id, page_, -1);
  rank_lock lock;
  rank_actor self(std::move(welcome),
                  {page_, host_page, sleeper, lock, [&] { read_mail(self); }, os::home_processor(0, 0, 1)},
                  [this](protocol::from_rank message) {
                    tell(std::move(message));
                    step();
                  });
  self.progress().add(make_transport(shared.routes, self, [this] { step(); }));
  self.receive_earlier_failures();
  shared.program(*this, self);
  begin("finalize");
  self.leave_world();
  reached = protocol::progress::finalized;
  step();
}

void rank::on_mail(protocol::to_rank mail) {
  shared.checker.on_mail(*this, mail);
  mailbox_.push_back(std::move(mail));
  shm::announce_mail(page_);
}

void rank::read_mail(rank_actor& self) {
  while (!mailbox_.empty()) {
    const protocol::to_rank mail = std::move(mailbox_.front());
    mailbox_.pop_front();
    self.receive(mail);
  }
}

void rank::on_local_rank_finalizing() {
  if (page_.voting_slots_used > 0 && !page_.is_finalizing) shm::wake(id, page_);
}

final_state rank::last_state() {
  page_.pid = 0;
  parent.after(page_release_delay, [this] {
    for (std::size_t slot = 0; slot < page_.voting_slots_used; ++slot) page_.votes[slot].agreement = {};
    page_.voting_slots_used = 0;
    page_.is_finalizing = false;
  });
  return page_.read_final_state();
}

void rank::begin(const char* activity, const communicator* comm) {
  activity_ = activity;
  place_ = comm != nullptr ? comm->context() : context_id{};
  if (time.is_traced()) note("begins " + occupation());
}

std::string rank::occupation() const {
  return activity_ + (place_ == context_id{} ? "" : " on " + describe(place_));
}

void rank::require(bool holds, std::string_view invariant) const {
  if (!holds && !shared.checker.is_lost(place))
    shared.checker.object(name + ", in " + occupation(), invariant);
}

// -- Scheduling ---------------------------------------------------------------------------------------------

void rank::step() {
  if (time.random.one_in(shared.steps_between_preemptions)) compute(time.random.up_to(longest_preemption));
}

void rank::yield() {
  if (++yields_ > most_yields_in_a_row) compute(10 * longest_preemption);
}

void rank::compute(duration span) {
  resume_after(span);
  fibre_->suspend();
}

void rank::resume_after(duration delay) {
  after(delay, [this, expected = suspensions_] {
    if (suspensions_ != expected) return;
    ++suspensions_;
    yields_ = 0;
    current_rank = this;
    rma::cache_for_reuse(std::move(cached_window_));
    fibre_->resume();
    cached_window_ = rma::take_cached_memory();
    current_rank = nullptr;
  });
}

void rank::sleep_on(const void* futex, std::optional<duration> limit) {
  current_kernel->sleepers[futex] = this;
  if (limit) resume_after(*limit);
  fibre_->suspend();
  current_kernel->sleepers[futex] = nullptr;
}

void rank::wake() { resume_after(time.random.up_to(longest_wake_up)); }

}  // namespace troupe::simulation

// The linker sends the shipped code's calls of these functions here (see CMakeLists.txt). With a simulated
// transport, that is enough to run real ranks on fibres, so the message path has no switch or virtual call
// for the simulator's sake.

namespace troupe::simulation::kernel {

using futex = const std::atomic<std::uint32_t>;

instant now() asm("__wrap__ZNSt6chrono3_V212steady_clock3nowEv");
instant real_now() asm("__real__ZNSt6chrono3_V212steady_clock3nowEv");
void futex_wait(futex& word, std::uint32_t expected, std::optional<duration> limit) asm(
    "__wrap__ZN6troupe2os10futex_"
    "waitERKSt6atomicIjEjSt8optionalINSt6chrono8durationIlSt5ratioILl1ELl1000000000EEEEE");
void futex_wake(futex& word) asm("__wrap__ZN6troupe2os10futex_wakeERKSt6atomicIjE");
void hold_liveness_mutex(os::liveness_mutex* mutex) asm("__wrap__ZN6troupe2os14liveness_mutex4holdEv");
int yield() asm("__wrap_sched_yield");
int real_yield() asm("__real_sched_yield");
int advise(void* start, std::size_t size, int advice) asm("__wrap_madvise");
int real_advise(void* start, std::size_t size, int advice) asm("__real_madvise");
int status_of_file(int folder, const char* path, int flags, unsigned mask,
                   struct statx* facts) asm("__wrap_statx");
int real_status_of_file(int folder, const char* path, int flags, unsigned mask,
                        struct statx* facts) asm("__real_statx");

instant now() { return current_rank != nullptr ? current_rank->time.read_clock() : real_now(); }

void futex_wait(futex& word, std::uint32_t expected, std::optional<duration> limit) {
  if (word == expected) current_rank->sleep_on(&word, limit);
}

void futex_wake(futex& word) {
  if (rank* sleeper = std::exchange(current_kernel->sleepers[&word], nullptr)) sleeper->wake();
  if (current_rank != nullptr) current_rank->step();
}

void hold_liveness_mutex(os::liveness_mutex* /*sign*/) {}

int yield() {
  if (current_rank == nullptr) return real_yield();
  current_rank->yield();
  return 0;
}

// A rank's advice only saves page faults, and here it would cost more than they do.
int advise(void* start, std::size_t size, int advice) {
  return current_rank == nullptr ? real_advise(start, size, advice) : 0;
}

// Or a rank that heals would take the simulator's own output back to its checkpoint.
int status_of_file(int folder, const char* path, int flags, unsigned mask, struct statx* facts) {
  if (current_rank == nullptr) return real_status_of_file(folder, path, flags, mask, facts);
  errno = EBADF;
  return -1;
}

}  // namespace troupe::simulation::kernel
