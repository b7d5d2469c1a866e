#include "tests/simulation/trial/trial.hpp"

#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "os/system_error.hpp"
#include "tests/simulation/programs/healed_job.hpp"
#include "tests/simulation/programs/imaged_job.hpp"
#include "tests/simulation/programs/programs.hpp"
#include "tests/simulation/trial/connected_trial.hpp"
#include "tests/simulation/trial/fault_injector.hpp"
#include "tests/simulation/trial/job_plans.hpp"

namespace troupe::simulation {
namespace {

/// Of processor time. Only a rank that loops without ever waiting gets there.
constexpr int most_seconds = 60;
/// Killed ranks leave their memory behind.
constexpr std::uint64_t runs_in_a_process = 200;

job_plan plan_job(random_source& random, job_kind kind) {
  const job_plan plan = any_job(random, 12);
  return kind == job_kind::detached ? detach(plan, random) : plan;
}

class trial {
public:
  trial(std::uint64_t seed, job_kind kind, const line_writer& trace)
      : kind_(kind), time_(seed), program_{seed, seed % 10 == 3 || seed % 10 == 9} {
    time_.trace = trace;
    shared_.program = [this](rank& self, rank_actor& mpi) { shrink_and_replace(self, mpi, program_); };
    if (program_.uses_windows_and_files) faults_.postpone(time_.random.up_to(2000));
    if (!program_.uses_windows_and_files && time_.random.one_in(3)) heal(seed);
    if (kind != job_kind::detached) return;
    faults_.disable();
    failover_faults_.emplace(all_, checker_);
  }

  std::string run(tally& total) {
    const kernel_scope kernel;
    const duration grace_timer = timeouts_to_end_in * all_.plan.settings.failure_timeout();
    while (checker_.violation().empty() && time_.steps() < most_steps &&
           time_.step((failover_faults_ ? failover_faults_->calm_from() : faults_.calm_from()) + grace_timer))
      failover_faults_ ? failover_faults_->consider() : faults_.consider();
    checker_.require_end();
    if (failover_faults_) failover_faults_->close();
    checker_.close();
    if (healed_) healed_->close();
    if (healed_) total.recoveries += healed_->recoveries();
    total.add(all_, checker_);
    total.faults += failover_faults_ ? failover_faults_->count() : faults_.count();
    return checker_.violation();
  }

private:
  void heal(std::uint64_t seed) {
    // Some slots, or whole hosts, may be free for the ranks of a lost host.
    auto& ranks = all_.request.first_world.programs[0].program.count;
    if (time_.random.one_in(2)) ranks -= time_.random.below(ranks / 2 + 1);
    // Or most would come before the first checkpoint.
    faults_.postpone(time_.random.below(std::size_t{100} * ranks));
    if (time_.random.one_in(3)) faults_.only_aim();
    healed_job& job = healed_.emplace(all_, checker_, faults_, seed);
    shared_.program = std::bind_front(&healed_job::run, &job);
    all_.owner.has_healer = true;
    all_.owner.on_launch = std::bind_front(&entry_images::on_launch, &job.images());
    all_.owner.on_spares = std::bind_front(&entry_images::on_spares, &job.images());
    all_.owner.on_checkpoint_order = std::bind_front(&entry_images::receive, &job.images());
  }

  const job_kind kind_;
  timeline time_;
  program_plan program_;
  cluster all_{time_,
               plan_job(time_.random, kind_),
               {[this](host& parent, process_id id, const protocol::program& program) {
                  return std::make_unique<rank>(parent, id, program, shared_);
                },
                [this](const supervisor::event& news) { checker_.on_event(news); }}};
  invariant_checker checker_{all_};
  exchange routes_{time_, [this](process_id, process_id) -> network& { return all_.net; },
                   any_route_limits(time_.random)};
  stage shared_{routes_, checker_, {}, 2 + static_cast<int>(time_.random.up_to(100))};
  fault_injector faults_{all_, routes_, checker_};
  std::optional<healed_job> healed_;
  std::optional<failover_injector> failover_faults_;
};

std::string run_seed(std::uint64_t seed, job_kind kind, const line_writer& trace, tally& total) {
  if (kind == job_kind::ordinary && seed % 10 == 1) return run_connected_jobs(seed, trace, total);
  if (kind == job_kind::ordinary || seed % 3 != 0) return trial(seed, kind, trace).run(total);
  imaged_job job(seed, kind, trace);
  std::string problem = job.run();
  job.add_to(total);
  return problem;
}

/// What a child leaves in shared memory after each run, since the next may crash it.
struct progress_note {
  std::size_t size;
  std::array<char, 1 << 14> bytes;
};

// NOLINTNEXTLINE(bugprone-exception-escape): the parent reports the crash, with its seed.
[[noreturn]] void run_in_child(tally total, std::uint64_t first, std::uint64_t end, const line_writer& trace,
                               job_kind kind, progress_note& note) noexcept {
  // A test framework's handlers would run its other tests in this copy.
  for (const int number : {SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL}) ::signal(number, SIG_DFL);
  for (std::uint64_t seed = first; seed < end && total.problem.empty(); ++seed) {
    const itimerval limit{.it_value = {most_seconds}};
    ::setitimer(ITIMER_VIRTUAL, &limit, nullptr);
    const std::string violation = run_seed(seed, kind, trace, total);
    // Killed ranks leave their descriptors open.
    ::close_range(STDERR_FILENO + 1, ~0U, 0);
    if (!violation.empty()) total.problem = fmt::format("seed {}: {:.4000}", seed, violation);
    note.size = protocol::encode(total).bytes.copy(note.bytes.data(), note.bytes.size());
  }
  ::_exit(0);
}

}  // namespace

void tally::add(const cluster& all, const invariant_checker& checker) {
  add_run(all.time);
  add_job(all, checker);
}

void tally::add_run(const timeline& time) {
  ++runs;
  steps += time.steps();
  fingerprint += time.fingerprint();
}

void tally::add_job(const cluster& all, const invariant_checker& checker) {
  failures += checker.faults_injected() - checker.hosts_lost();
  hosts_lost += checker.hosts_lost();
  processes += all.processes.size();
  takeovers += all.successors.size();
  hosts_added += all.hosts.size() - std::min(all.hosts.size(), all.plan.ranks_on_hosts.size());
  hosts_drained += checker.hosts_drained();
}

tally run_seeds(std::uint64_t first, std::uint64_t count, const line_writer& trace, job_kind kind) {
  const os::descriptor file(os::checked(::memfd_create("tally", MFD_CLOEXEC), "cannot create a file"));
  os::checked(::ftruncate(file.get(), sizeof(progress_note)), "cannot size a file");
  const os::mapping memory(file.get(), 0, sizeof(progress_note));
  auto& note = memory.as<progress_note>();
  tally total;
  while (total.runs < count && total.problem.empty()) {
    std::fflush(nullptr);  // or the ranks' checkpoints would write it again
    const pid_t child = os::checked(::fork(), "cannot start a process");
    if (child == 0)
      run_in_child(total, first + total.runs, first + std::min(count, total.runs + runs_in_a_process), trace,
                   kind, note);
    int status = 0;
    ::waitpid(child, &status, 0);
    if (note.size > 0) total = protocol::decode<tally>({note.bytes.data(), note.size});
    const os::exit_status end{WEXITSTATUS(status), WIFSIGNALED(status) ? WTERMSIG(status) : 0};
    if (status != 0)
      total.problem = fmt::format("seed {}: the simulator {}", first + total.runs, end.describe());
  }
  return total;
}

}  // namespace troupe::simulation
