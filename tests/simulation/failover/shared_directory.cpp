#include "tests/simulation/failover/shared_directory.hpp"

#include <fmt/core.h>

namespace troupe::simulation {
namespace {

constexpr duration time_until_a_mount_fails = 5s;

}  // namespace

void shared_directory::cut_off(std::uint32_t place, instant until) {
  cut_off_until[place] = std::max(cut_off_until[place], until);
}

void shared_directory::carry_out(const failover::file_write& write) {
  std::string& content = files[write.file];
  if (write.offset > content.size()) return object("the directory", "no output is lost");
  const std::size_t known = std::min(content.size() - write.offset, write.text.size());
  if (content.compare(write.offset, known, write.text, 0, known) != 0)
    return object("the directory", "no output is changed");
  content.append(write.text, known);
  on_appended(write.file, std::string_view(write.text).substr(known));
}

// The room is small, so that the halves of the log take turns.
log_writer::log_writer(timeline& time, shared_directory& directory, std::uint32_t place)
    : actor(time, fmt::format("log@{}", place), place),
      log(*this, time.random.up_to(10'000)),
      directory_(directory) {}

void log_writer::stand(failover::candidacy own, std::function<void(failover::verdict)> then) {
  const auto verdict = std::make_shared<failover::verdict>();
  run([this, own, verdict] { *verdict = log.take_over(own); },
      [this, verdict, then = std::move(then)](bool is_done) {
        const bool leads = is_done && verdict->what == failover::verdict::kind::leads;
        if (leads) directory_.leader = std::max(directory_.leader, verdict->epoch);
        if (is_done) then(*verdict);
        if (!leads) die();
      });
}

void log_writer::commit(failover::log_record record, action on_stored, action on_refused) {
  const bool is_superseded = directory_.leader > log.epoch();
  const auto counts = std::make_shared<bool>();
  run([this, counts, record = std::move(record)]() mutable { *counts = log.commit(std::move(record)); },
      [=, this, on_stored = std::move(on_stored), on_refused = std::move(on_refused)](bool /*is_done*/) {
        if (*counts && is_superseded) directory_.object(name, "two supervisors never both commit");
        *counts ? on_stored() : on_refused();
      });
}

void log_writer::run(action work, std::function<void(bool)> then) {
  then_ = std::move(then);
  fibre_.emplace([this, work = std::move(work)] {
    try {
      work();
      if (time.random.one_in(2)) wait();
      outcome_ = true;
    } catch (const std::runtime_error&) {
      outcome_ = false;
    }
  });
  after({}, [this] { resume(); });
}

void log_writer::resume() {
  fibre_->resume();
  if (!outcome_) return;
  fibre_.reset();
  std::exchange(then_, {})(*std::exchange(outcome_, {}));
}

void log_writer::wait() {
  if (!fibre_) return;
  for (duration span = time.random.up_to(directory_.latency);;) {
    after(span, [this] { resume(); });
    fibre_->suspend();
    const instant until = directory_.cut_off_until[place];
    if (until <= time.now()) return;
    if (until == never && span == time_until_a_mount_fails) throw std::runtime_error("the server is gone");
    span = until == never ? time_until_a_mount_fails : until - time.now();
  }
}

failover::epoch_number log_writer::latest_epoch() {
  wait();
  return directory_.epochs.size();
}

bool log_writer::create(failover::epoch_number epoch) {
  wait();
  if (epoch <= directory_.epochs.size()) return false;
  note(fmt::format("creates epoch {}", epoch));
  own_ = &directory_.epochs.emplace_back();
  return true;
}

void log_writer::seal(failover::epoch_number epoch) {
  wait();
  directory_.epochs.at(epoch - 1).is_sealed = true;
}

bool log_writer::is_sealed() {
  wait();
  return own_->is_sealed;
}

void log_writer::write(int half, std::uint64_t offset, std::string_view bytes) {
  const auto put = [&](std::size_t first, std::size_t count) {
    wait();
    std::string& content = own_->halves.at(half);
    content.resize(std::max<std::size_t>(content.size(), offset + first + count));
    bytes.copy(&content[offset + first], count, first);
  };
  // Its end may reach the server before its start.
  const std::size_t middle = time.random.one_in(3) ? time.random.below(bytes.size() - 1) + 1 : 0;
  const bool is_reversed = middle > 0 && time.random.one_in(2);
  if (middle > 0 && !is_reversed) put(0, middle);
  put(middle, bytes.size() - middle);
  if (is_reversed) put(0, middle);
}

std::string log_writer::read(failover::epoch_number epoch, int half) {
  wait();
  return directory_.epochs.at(epoch - 1).halves.at(half);
}

void log_writer::discard(failover::epoch_number epoch) {
  for (std::string& half : directory_.epochs.at(epoch - 1).halves) {
    wait();
    half.clear();
  }
}

void log_writer::carry_out(const std::vector<failover::file_write>& writes) {
  for (const failover::file_write& each : writes) {
    wait();
    directory_.carry_out(each);
  }
}

bool log_writer::has_job_ended() {
  wait();
  return directory_.has_status();
}

}  // namespace troupe::simulation
