// Keeps mpiexec's input from the latest checkpoint on, to give it again to a first rank that has gone back.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <tuple>

namespace troupe::supervisor {

class input_replay {
public:
  struct effects {
    /// Answered by `on_read`.
    std::function<void()> read_next;
    /// Answered by `on_taken`, unless the text is empty, which is the end.
    std::function<void(std::string)> give;
    /// A job that resumes has less input than it had read.
    std::function<void()> on_too_short;
    /// A rollback goes back further than the window.
    std::function<void()> on_forgotten;
  };

  explicit input_replay(effects out) : out_(std::move(out)) {}

  /// Of what has been given, no more than that need be kept.
  void set_window(std::uint64_t bytes) { window_ = bytes; }
  void start_at(std::uint64_t offset);
  void forget_before(std::uint64_t offset);
  void on_read(const std::string& text);
  void on_taken();

  // For the next supervisor of a detached job, which reads the input from its start.
  auto saved_fields() { return std::tie(needed_from_, next_, is_wanted_, window_); }
  void take_over() { advance(); }

private:
  void advance();

  effects out_;
  std::string kept_;
  /// Offsets in the whole input: of `kept_`, of what is still needed, and of what is given next.
  std::uint64_t kept_from_ = 0, needed_from_ = 0, next_ = 0;
  std::optional<std::uint64_t> window_;
  bool is_wanted_ = false, is_reading_ = false, has_ended_ = false;
};

}  // namespace troupe::supervisor
