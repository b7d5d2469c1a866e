// The journal of a running job: its history, its latest entries, and the file that keeps them all.
#pragma once

#include <chrono>
#include <deque>
#include <functional>

#include "inspection/journal/job_history.hpp"

namespace troupe::inspection {

class journal {
public:
  /// Routine entries and the others each have this limit, so that a busy job does not push out its failures.
  static constexpr std::size_t entries_kept = 512;
  static constexpr std::size_t ended_worlds_kept = 64;

  /// `store`, if there is one, gets each line of the journal's file.
  explicit journal(std::function<void(const std::string&)> store = {});

  void record(subject about, entry_content what);
  void store_with(std::function<void(const std::string&)> store) { store_ = std::move(store); }

  // For the next supervisor of a detached job. The entries themselves are in the file.
  auto saved_fields() { return std::tie(past_, latest_number_); }
  void take_over();

  [[nodiscard]] const job_history& past() const { return past_; }
  /// In seconds since the job started.
  [[nodiscard]] double now() const;
  /// The later entries that are still in memory, in order.
  [[nodiscard]] std::vector<entry> entries_after(std::uint64_t number) const;
  [[nodiscard]] std::uint64_t latest_number() const { return latest_number_; }

private:
  std::function<void(const std::string&)> store_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  job_history past_;
  std::deque<entry> routine_, notable_;
  std::uint64_t latest_number_ = 0;
};

}  // namespace troupe::inspection
