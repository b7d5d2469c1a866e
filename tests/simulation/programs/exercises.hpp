// Operations whose results every member can work out for itself, and so check.
#pragma once

#include "tests/simulation/cluster/rank.hpp"

namespace troupe::simulation {

using words = std::vector<std::uint32_t>;

words words_from(std::uint64_t seed, int count);
buffer view_of(std::span<const std::uint32_t> values);

/// Makes the calls on a window or a file, as a program does that has errors returned.
class fault_catcher {
public:
  /// `comm` has the same members.
  fault_catcher(rank& self, const communicator& comm, bool is_revoked_by_plan)
      : self_(self), comm_(comm), is_revoked_by_plan_(is_revoked_by_plan) {}

  /// What the body throws must have its cause.
  void operator()(const char* call, const std::function<void()>& body);
  [[nodiscard]] bool has_failed() const { return has_failed_; }

private:
  rank& self_;
  const communicator& comm_;
  bool is_revoked_by_plan_, has_failed_ = false;
};

/// All members have the same `plan`. Each of these gives false if a fault has ended it.
bool try_collective(rank& self, communicator& comm, random_source& plan);
bool try_window(rank& self, communicator& comm, random_source& plan);
bool try_file(rank& self, communicator& comm, random_source& plan);
/// Members that do not fail may be left waiting, unless those that do revoke the communicator.
bool try_messages(rank& self, communicator& comm, random_source& plan);

/// Gives whether every member that lives says yes.
bool checked_agreement(rank& self, communicator& comm, bool yes);
ref<communicator> checked_shrink(rank& self, communicator& comm);

/// Tells whether it is success. Any other outcome must have its cause.
bool is_success(rank& self, const communicator& comm, error_class outcome);

}  // namespace troupe::simulation
