// Simulated time, and the actors that live in it. Everything that happens is one step of the timeline.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/simulation/cluster/random_source.hpp"

namespace troupe::simulation {

using namespace std::chrono_literals;
using duration = std::chrono::nanoseconds;
using instant = std::chrono::steady_clock::time_point;
using action = std::function<void()>;

inline constexpr instant never = instant::max();

class timeline {
public:
  using tracer = std::function<void(const std::string& line)>;

  explicit timeline(std::uint64_t seed) : random(seed) {}

  [[nodiscard]] instant now() const { return now_; }
  /// For a process that reads the clock, so that one which spins sees time pass.
  instant read_clock() { return now_ += 1us; }

  /// Actions of one instant happen in the order of these calls. A `message` adds a round to its cause's.
  void at(instant due, action what, bool is_message = false);
  /// False if nothing is due by then.
  bool step(instant limit = never);
  [[nodiscard]] std::uint64_t steps() const { return steps_; }
  /// The longest chain of messages, each causing the next, since `begin_rounds`.
  [[nodiscard]] int most_rounds() const { return most_rounds_; }
  void begin_rounds() { round_ = most_rounds_ = 0; }

  [[nodiscard]] bool is_traced() const { return static_cast<bool>(trace); }
  void note(const std::string& who, const std::string& what) const;
  /// Differs between two runs unless all their steps came at the same times.
  [[nodiscard]] std::uint64_t fingerprint() const { return fingerprint_; }

  random_source random;
  tracer trace;

private:
  struct event {
    instant due;
    std::uint64_t number;
    int round;
    action what;
  };

  static bool is_later(const event& one, const event& other);

  std::vector<event> events_;
  instant now_{1s};
  std::uint64_t scheduled_ = 0, steps_ = 0, fingerprint_ = 0;
  int round_ = 0, most_rounds_ = 0;
};

/// What an actor has had to do.
struct load {
  std::uint64_t sent = 0, received = 0, bytes = 0;

  [[nodiscard]] std::uint64_t messages() const { return sent + received; }
};

/// A process, which can be paused and killed.
class actor {
public:
  /// `place` is its host.
  actor(timeline& time, std::string name, std::uint32_t place)
      : time(time), name(std::move(name)), place(place) {}
  actor(const actor&) = delete;
  virtual ~actor() = default;

  [[nodiscard]] bool is_alive() const { return is_alive_; }
  /// Takes a message now, or when its pause ends, or never if it is dead.
  void take(action message) { perform(std::move(message), messages_); }
  void after(duration delay, action timer);
  void pause(duration span);
  /// A pause without a set end.
  void set_stopped(bool is_stopped);
  [[nodiscard]] bool is_stopped() const { return is_stopped_; }
  void note(const std::string& what) const { time.note(name, what); }

  timeline& time;
  const std::string name;
  const std::uint32_t place;
  load work;

protected:
  void die() { is_alive_ = false; }

private:
  void perform(action what, std::vector<action>& backlog);
  void wake();

  bool is_alive_ = true, is_stopped_ = false;
  int pauses_ = 0;
  std::vector<action> messages_, timers_;
};

}  // namespace troupe::simulation
