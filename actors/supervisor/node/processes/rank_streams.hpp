// The node supervisor's ends of its ranks' standard streams.
#pragma once

#include <array>
#include <list>

#include "os/io/event_loop.hpp"
#include "os/io/stream.hpp"
#include "protocol/messages/tree_messages.hpp"

namespace troupe::supervisor {

using job_sender = std::function<void(protocol::to_job)>;

/// Sends output on in whole lines. While too much of it is unwritten, pipes are not read, which holds up
/// just the ranks that write.
class output_relay {
public:
  static constexpr std::size_t window = 256 << 10;
  /// An unfinished line is sent when it has waited this long, or has grown this large.
  static constexpr std::chrono::milliseconds prompt_delay{200};
  static constexpr std::size_t longest_line = 1 << 20;

  output_relay(os::event_loop& loop, job_sender send, std::function<void()> on_all_closed);
  ~output_relay();

  /// Gives the end that the rank writes to. `label` lacks only its text.
  os::descriptor open(process_id writer, protocol::output label, bool as_terminal);
  /// Sends all that `writer` has written so far, whatever the window says.
  void drain(process_id writer);
  void drain_all();
  /// Calls back once mpiexec has written all that `writer` has written so far.
  void flush(process_id writer, std::function<void()> on_written);
  void taken(const protocol::output_taken& credit);
  [[nodiscard]] bool all_closed() const { return sources_.empty(); }

private:
  struct source;
  using source_map = std::multimap<process_id, std::unique_ptr<source>>;

  using byte_counts = std::array<std::uint64_t, 2>;  ///< by stream

  /// One read, and whether it gave anything.
  bool read(source& from);
  void serve(source_map::iterator entry);
  void drain(source& from);
  void send(source& from, std::size_t size);
  void answer_flushes();
  [[nodiscard]] std::size_t unwritten(protocol::stream which) const {
    return sent_[static_cast<int>(which)] - written_[static_cast<int>(which)];
  }

  os::event_loop& loop_;
  job_sender send_;
  std::function<void()> on_all_closed_;
  source_map sources_;
  byte_counts sent_{}, written_{};
  /// Each waits until that much is written.
  std::list<std::pair<byte_counts, std::function<void()>>> flushes_;
  /// Those that found the window full, in their order, so that none is starved.
  std::list<source*> stalled_;
};

/// Feeds mpiexec's input to the first rank, one piece at a time.
class input_feed {
public:
  input_feed(os::event_loop& loop, job_sender send) : loop_(loop), send_(std::move(send)) {}

  /// Gives the end that the next first rank reads from. It is fed after `switch_to_next`.
  os::descriptor open_next();
  void switch_to_next();
  void give(std::string_view text);
  void close();

  /// By the present first rank.
  [[nodiscard]] std::uint64_t bytes_read() const;

private:
  void write();

  os::event_loop& loop_;
  job_sender send_;
  /// The reader's end is kept to count what is unread.
  os::pipe pipe_, next_;
  std::optional<os::watch> watch_;
  std::string pending_;
  bool has_ended_ = false;
  std::uint64_t written_ = 0;
};

}  // namespace troupe::supervisor
