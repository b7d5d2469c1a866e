#include "tests/simulation/trial/connected_trial.hpp"

#include "tests/simulation/programs/programs.hpp"
#include "tests/simulation/trial/fault_injector.hpp"
#include "tests/simulation/trial/job_plans.hpp"

namespace troupe::simulation {
namespace {

/// Each has faults of its own.
struct connected_job {
  connected_job(timeline& time, job_plan plan, exchange& routes)
      : all(time, std::move(plan),
            {[this](host& parent, process_id id, const protocol::program& program) {
               return std::make_unique<rank>(parent, id, program, shared);
             },
             [this](const supervisor::event& news) { checker.on_event(news); }}),
        shared{routes, checker, {}, 2 + static_cast<int>(time.random.up_to(100))},
        faults(all, routes, checker) {}

  cluster all;
  invariant_checker checker{all};
  stage shared;
  fault_injector faults;
};

class connected_trial {
public:
  connected_trial(std::uint64_t seed, const line_writer& trace)
      : time_(seed), program_{.seed = seed, .jobs = static_cast<std::uint32_t>(random_.between(2, 4))} {
    time_.trace = trace;
    for (std::uint32_t number = 1; number <= program_.jobs; ++number) add_job(number);
    for (int left = random_.between(0, 2); left > 0; --left)
      link_faults_.insert(random_.below(std::size_t{600} * program_.jobs));
  }

  std::string run(tally& total) {
    const kernel_scope kernel;
    while (violation().empty() && time_.steps() < most_steps && time_.step(deadline())) {
      for (connected_job& job : jobs_) job.faults.consider();
      if (link_faults_.contains(time_.steps())) break_link();
    }
    for (connected_job& job : jobs_) {
      if (violation().empty()) job.checker.require_end();
      if (violation().empty()) job.checker.close();
      total.add_job(job.all, job.checker);
      faults_ += job.faults.count();
    }
    if (violation().empty()) compare_jobs();
    total.add_run(time_);
    total.faults += faults_;
    total.connections += site_.sockets.empty() ? 0 : 1;
    total.splits += site_.is_split ? 1 : 0;
    return violation();
  }

private:
  void add_job(std::uint32_t number) {
    job_plan plan = any_job(random_, program_.jobs < 4 ? 6 : 3);
    plan.settings.job = number;
    plan.shared_site = &site_;
    connected_job& job = jobs_.emplace_back(time_, std::move(plan), routes_);
    job.shared.program = [this](rank& self, rank_actor& mpi) { shrink_and_replace(self, mpi, program_); };
    job.checker.is_foreign_process_dead = [this](process_id id) {
      const connected_job& other = jobs_[job_of(id) - 1];
      return site_.is_split || !other.all.job.is_alive() || other.checker.is_dead(id);
    };
    job.checker.has_foreign_process_finalized = [this](process_id id) {
      return jobs_[job_of(id) - 1].checker.has_finalized(id);
    };
    // Or most runs would end before the last job has joined.
    random_.one_in(2) ? job.faults.disable()
                      : job.faults.postpone(random_.below(std::size_t{500} * program_.jobs));
  }

  /// Resets a connection between two job supervisors, or kills one of them.
  void break_link() {
    if (site_.sockets.empty()) return;
    ++faults_;
    if (random_.one_in(3)) {
      launcher& victim = random_.pick(jobs_).all.job;
      time_.note("FAULT", "kill " + victim.name);
      return victim.kill(random_.one_in(2));
    }
    peer_socket& one = random_.pick(site_.sockets);
    time_.note("FAULT", "reset the link of " + one.own.owner.name + " and " + one.other_end->own.owner.name);
    site_.is_split = true;
    const bool silently = random_.one_in(4);
    for (peer_socket* end : {&one, one.other_end}) end->reset(silently);
  }

  /// A job that was killed may have decided what the others never heard of.
  void compare_jobs() {
    invariant_checker* first = nullptr;
    for (connected_job& job : jobs_) {
      if (site_.is_split && faults_ == 0)
        job.checker.object(job.all.job.name, "no job is lost without a fault");
      if (site_.is_split || !job.all.has_finished()) continue;
      if (first == nullptr) first = &job.checker;
      first->compare_with(job.checker);
    }
  }

  [[nodiscard]] instant deadline() const {
    instant calm{};
    for (const connected_job& job : jobs_) calm = std::max(calm, job.faults.calm_from());
    return calm + timeouts_to_end_in * jobs_[0].all.plan.settings.failure_timeout();
  }

  [[nodiscard]] std::string violation() const {
    for (const connected_job& job : jobs_) {
      if (!job.checker.violation().empty()) return job.checker.violation();
    }
    return "";
  }

  timeline time_;
  random_source& random_ = time_.random;
  program_plan program_;
  site site_{time_, {.between_hosts = 10us + random_.up_to(5ms)}};
  exchange routes_{time_,
                   [this](process_id from, process_id to) -> network& {
                     return job_of(from) == job_of(to) ? jobs_[job_of(from) - 1].all.net : site_.net;
                   },
                   any_route_limits(random_)};
  std::deque<connected_job> jobs_;
  /// Their steps.
  std::set<std::uint64_t> link_faults_;
  int faults_ = 0;
};

}  // namespace

std::string run_connected_jobs(std::uint64_t seed, const line_writer& trace, tally& total) {
  return connected_trial(seed, trace).run(total);
}

}  // namespace troupe::simulation
