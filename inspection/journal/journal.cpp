#include "inspection/journal/journal.hpp"

#include <unistd.h>

#include <algorithm>

#include "inspection/journal/journal_file.hpp"
#include "os/host.hpp"

namespace troupe::inspection {

journal::journal(std::function<void(const std::string&)> store) : store_(std::move(store)) {
  const std::chrono::duration<double> since_1970 = std::chrono::system_clock::now().time_since_epoch();
  past_.job = {::getpid(), TROUPE_VERSION, os::host_name(), since_1970.count()};
}

void journal::take_over() {
  const std::chrono::duration<double> since_1970 = std::chrono::system_clock::now().time_since_epoch();
  // This host's clock may be behind the last one's.
  const std::chrono::duration<double> age(std::max(since_1970.count() - past_.job.started, past_.latest));
  started_ = std::chrono::steady_clock::now() - std::chrono::ceil<std::chrono::steady_clock::duration>(age);
  past_.job.job = ::getpid();
  past_.job.host = os::host_name();
}

double journal::now() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
}

void journal::record(subject about, entry_content what) {
  entry latest{++latest_number_, now(), std::move(about), std::move(what)};
  past_.apply(latest);
  if (latest.is<entry_kind::world_ended>()) past_.forget_worlds(ended_worlds_kept);
  if (store_ && latest.number == 1) store_(stored_form(past_.job) + '\n');
  if (store_) store_(stored_form(latest) + '\n');

  auto& kept = latest.is_routine() ? routine_ : notable_;
  if (kept.size() == entries_kept) kept.pop_front();
  kept.push_back(std::move(latest));
}

std::vector<entry> journal::entries_after(std::uint64_t number) const {
  const auto later = [number](const std::deque<entry>& kept) {
    return std::ranges::upper_bound(kept, number, {}, &entry::number);
  };
  std::vector<entry> found;
  std::merge(later(routine_), routine_.end(), later(notable_), notable_.end(), std::back_inserter(found),
             [](const entry& left, const entry& right) { return left.number < right.number; });
  return found;
}

}  // namespace troupe::inspection
