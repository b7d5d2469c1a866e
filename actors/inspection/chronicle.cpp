#include "actors/inspection/chronicle.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "actors/inspection/journal_file.hpp"
#include "os/host.hpp"
#include "os/limits.hpp"

namespace troupe::inspection {

chronicle::chronicle(int file, std::function<void(const std::string&)> complain)
    : file_(file), complain_(std::move(complain)) {
  const std::chrono::duration<double> since_1970 = std::chrono::system_clock::now().time_since_epoch();
  past_.job = {::getpid(), TROUPE_VERSION, os::host_name(), since_1970.count()};
}

double chronicle::now() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
}

void chronicle::record(subject about, happening what) {
  entry latest{++latest_number_, now(), std::move(about), std::move(what)};
  past_.apply(latest);
  if (latest.is<news::world_ended>()) past_.forget_worlds(ended_worlds_kept);
  if (file_ >= 0 && latest.number == 1) store(stored_form(past_.job));
  if (file_ >= 0) store(stored_form(latest));

  auto& kept = latest.is_routine() ? routine_ : notable_;
  if (kept.size() == entries_kept) kept.pop_front();
  kept.push_back(std::move(latest));
}

// Nothing is buffered, so a supervisor that is killed has lost no line.
void chronicle::store(const std::string& line) {
  const std::string whole = line + '\n';
  for (std::string_view rest = whole; !rest.empty();) {
    const ssize_t written = ::write(file_, rest.data(), rest.size());
    if (written < 0) {
      file_ = -1;
      return complain_(
          fmt::format("the journal ends here, since it cannot be written: {}", os::describe_error(errno)));
    }
    rest.remove_prefix(written);
  }
}

std::vector<entry> chronicle::entries_after(std::uint64_t number) const {
  const auto later = [number](const std::deque<entry>& kept) {
    return std::ranges::upper_bound(kept, number, {}, &entry::number);
  };
  std::vector<entry> found;
  std::merge(later(routine_), routine_.end(), later(notable_), notable_.end(), std::back_inserter(found),
             [](const entry& left, const entry& right) { return left.number < right.number; });
  return found;
}

}  // namespace troupe::inspection
