#include "actors/rank/introspection/wait_reporter.hpp"

#include <algorithm>
#include <ctime>
#include <set>

#include "actors/rank/introspection/actor_report.hpp"
#include "actors/rank/introspection/wait_description.hpp"
#include "os/process/thread_id.hpp"
#include "protocol/wire/translate.hpp"

namespace troupe {
namespace {

using namespace std::chrono_literals;

constexpr auto report_delay = 10ms, renewal_period = 50ms;

/// A prime, so that a loop that tests several requests in turn is sampled at each of them.
constexpr unsigned tests_between_samples = 61;
/// A loop that is this slow is sampled on every test.
constexpr auto slow_test = 1ms;
/// A program that uses more processor time than this between two tests is computing, not waiting. If it slept
/// in between, the cost of the sleep is discounted.
constexpr auto idle_work = 3us, shortest_sleep = 20us, cost_of_sleep = 200us;

constexpr std::size_t most_communicators = 256, most_unreceived = 64, most_failure_listeners = 4096;

double in_seconds(std::chrono::nanoseconds span) { return std::chrono::duration<double>(span).count(); }

std::chrono::nanoseconds processor_time() {
  timespec used{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

std::int32_t own_thread() {
  thread_local const std::int32_t id = os::thread_id();
  // Threads have new ids after a restore.
  return has_aliases() ? os::thread_id() : id;
}

void fill_note(wait_reason why, inspection::wait_note& note) {
  wait_description description(note);
  if (why.is_known()) return why(description);
  description.add_unknown();
}

}  // namespace

bool wait_reporter::test_loop::is_idle() const { return samples > 0 && work < samples * idle_work; }

wait_reporter::wait_reporter(rank_actor& rank, const shm::segment& memory, const rank_lock& lock,
                             communicator_namer name_communicators)
    : rank_(rank), lock_(lock), name_communicators_(name_communicators), status_board_(memory, rank.id()) {
  own_status_board = &status_board_;
  const matcher& matching = rank.messages().matching();
  rank.page().done.addresses = {&call_in_progress, &matching.posted_count(), &matching.unexpected_count()};
  rank.progress().observe(*this);
}

void wait_reporter::on_idle(wait_scope& wait) {
  const instant now = std::chrono::steady_clock::now();
  if (std::exchange(wait.observer, static_cast<wait_observer*>(this)) == nullptr) {
    waits_.push_back({&wait, current_call(), own_thread(), now, now});
    rank_.page().done.turns.add();
  }
  count_time(*std::ranges::find(waits_, &wait, &long_wait::wait), now);
  check_activity(now);
  // The polling thread is in a deep sleep, and will not wake to post this thread's wait.
  if (is_due(now) || (is_in_deep_sleep_ && !posted_at_)) post(now);
}

void wait_reporter::on_deep_sleep(bool begins) {
  is_in_deep_sleep_ = begins;
  if (!begins) return;
  const instant now = std::chrono::steady_clock::now();
  for (long_wait& each : waits_) count_time(each, now);
  check_activity(now);
  post(now);
}

void wait_reporter::on_leave(wait_scope& wait) {
  const auto noted = std::ranges::find(waits_, &wait, &long_wait::wait);
  count_time(*noted, std::chrono::steady_clock::now());
  waits_.erase(noted);
  rank_.page().done.turns.add();
}

wait_observer::next_sample wait_reporter::on_empty_test(wait_reason why) {
  const instant now = std::chrono::steady_clock::now();
  check_activity(now);
  const auto gap = now - std::max(std::exchange(tests_.last_sample, now), quiet_since_);
  const unsigned pause = gap < slow_test ? tests_between_samples : 1;
  if (now - quiet_since_ < report_delay) return {pause, false};

  tests_.longest_gap = std::max(tests_.longest_gap, gap);
  if (tests_.is_idle()) rank_.page().done.nanoseconds_waited.add(gap / 1ns);
  tests_.note.call = current_call() != nullptr ? current_call() : "";
  tests_.note.thread = own_thread();
  fill_note(why, tests_.note);
  if (is_due(now)) post(now);
  tests_.last_sample = std::chrono::steady_clock::now();
  tests_.processor_time_at_sample = processor_time();
  return {pause, true};
}

void wait_reporter::on_test_start() {
  if (tests_.note.thread != own_thread()) return;
  const auto worked = processor_time() - tests_.processor_time_at_sample;
  const bool has_slept = std::chrono::steady_clock::now() - tests_.last_sample > worked + shortest_sleep;
  tests_.work += has_slept ? std::max(worked - cost_of_sleep, 0ns) : worked;
  ++tests_.samples;
}

void wait_reporter::count_time(long_wait& noted, instant now) {
  const auto lasted = now - std::exchange(noted.counted_until, now);
  if (noted.call != nullptr) rank_.page().done.nanoseconds_waited.add(lasted / 1ns);
}

void wait_reporter::check_activity(instant now) {
  if (std::exchange(activity_count_, rank_.page().done.activity_count()) ==
      rank_.page().done.activity_count())
    return;
  quiet_since_ = now;
  posted_at_.reset();
  if (tests_.note.thread != 0) tests_ = {};
}

bool wait_reporter::is_due(instant now) const {
  return posted_at_ ? now - *posted_at_ >= renewal_period : now - quiet_since_ >= report_delay;
}

void wait_reporter::post(instant now) {
  posted_at_ = now;
  const names named = name_communicators_(most_communicators);
  inspection::wait_report report{.activity_count = activity_count_,
                                 .made_at = in_seconds(now.time_since_epoch()),
                                 .renewed_within = in_seconds(4 * renewal_period + 2 * tests_.longest_gap),
                                 .quiet_for = in_seconds(now - quiet_since_),
                                 .is_threaded = lock_.is_threaded(),
                                 .are_actors_idle = are_actors_idle && waits_.size() == 1,
                                 .waits = list_waits(now),
                                 .in_flight = list_collectives(),
                                 .communicators = list_communicators(named),
                                 .unreceived = list_unreceived()};
  report.groups = list_groups(report, named);
  // Without the members of its communicators, it still says which calls wait and for how long.
  if (status_board_.post(shm::status_board::topic::waits, protocol::encode_with_current_ids(report).bytes))
    return;
  report.groups.clear();
  status_board_.post(shm::status_board::topic::waits, protocol::encode_with_current_ids(report).bytes);
}

std::vector<inspection::wait_note> wait_reporter::list_waits(instant now) const {
  std::vector<inspection::wait_note> notes;
  for (const long_wait& each : waits_) {
    auto& note = notes.emplace_back();
    note.thread = each.thread;
    note.seconds = in_seconds(now - each.since);
    if (each.call == nullptr && !each.wait->why.is_known()) continue;
    note.call = each.call != nullptr ? each.call : "MPI";
    fill_note(each.wait->why, note);
  }
  if (tests_.is_idle() && now - tests_.last_sample < renewal_period) {
    auto& note = notes.emplace_back(tests_.note);
    note.seconds = in_seconds(now - quiet_since_);
    // Whichever test succeeds first may end the loop.
    note.polls = note.any_will_do = true;
  }
  return notes;
}

std::vector<inspection::need> wait_reporter::list_collectives() const {
  inspection::wait_note all;
  wait_description description(all);
  for (std::size_t seen = 0; const failure_listener& listener : rank_.faults().listeners()) {
    if (++seen > most_failure_listeners) break;
    if (const request* operation = listener.as_collective()) description.add(*operation);
  }
  std::erase(all.needs, inspection::need{});
  return std::move(all.needs);
}

std::vector<inspection::communicator_note> wait_reporter::list_communicators(const names& named) const {
  std::vector<inspection::communicator_note> notes;
  for (const auto& [context, comm] : rank_.faults().communicators()) {
    if (notes.size() == most_communicators) break;
    const std::uint64_t begun = comm->collectives_begun();
    if (begun == 0 && comm->agreements_begun() == 0) continue;
    notes.push_back({context, begun, comm->agreements_begun()});
    if (!named.contains(context)) continue;
    for (std::uint64_t back = 1; back <= std::min(begun, communicator::calls_remembered); ++back) {
      const char* call = comm->call_of(begun - back);
      notes.back().calls.emplace_back(call != nullptr ? call : "");
    }
  }
  return notes;
}

std::vector<inspection::message_note> wait_reporter::list_unreceived() const {
  std::vector<inspection::message_note> notes;
  for (std::size_t seen = 0;
       const unexpected_message& message : rank_.messages().matching().unexpected_queue()) {
    if (++seen > most_unreceived) break;
    const envelope& env = message.key();
    if (env.context == user_side(env.context))
      notes.push_back({env.context, message.sender, env.tag, message.message_size()});
  }
  return notes;
}

std::vector<inspection::group_note> wait_reporter::list_groups(const inspection::wait_report& report,
                                                               const names& named) const {
  std::set<context_id> mentioned;
  for (const auto& wait : report.waits) {
    for (const auto& wanted : wait.needs) mentioned.insert(wanted.context);
  }
  for (const auto& collective : report.in_flight) mentioned.insert(collective.context);
  for (const auto& message : report.unreceived) mentioned.insert(message.context);

  std::vector<inspection::group_note> notes;
  for (const context_id context : mentioned) {
    const auto found = rank_.faults().communicators().find(context);
    if (found == rank_.faults().communicators().end()) continue;
    const communicator& comm = *found->second;
    notes.push_back({context, named.contains(context) ? named.at(context) : "", comm.everyone()->members(),
                     comm.boundary()});
  }
  return notes;
}

}  // namespace troupe
