// The result of `troupe why`: why a job makes no progress, in sentences. It is a pure function of one
// snapshot.
#pragma once

#include "inspection/format/snapshot.hpp"

namespace troupe::inspection {

enum class verdict : std::uint8_t {
  running,
  waiting,  ///< for long, but for something that can still happen
  stuck,    ///< on a rank that has finalized or is stopped, or with all actors idle
  deadlock,
};

struct finding {
  std::string kind;
  std::vector<label> ranks;
  std::string text;
};

struct diagnosis {
  verdict conclusion = verdict::running;
  /// Empty unless something is wrong.
  std::vector<label> culprits;
  std::vector<finding> findings;
  /// Some wait is too recent to be judged.
  bool is_unsettled = false;
  /// The verdict assumes that a rank which polls keeps polling, though it might time out.
  bool rests_on_polling = false;

  [[nodiscard]] std::string headline() const;
  /// The headline, and as many findings of each kind as a person will read.
  [[nodiscard]] std::vector<std::string> lines() const;
};

diagnosis diagnose(const snapshot& found);

}  // namespace troupe::inspection
