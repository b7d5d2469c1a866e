// A job at one moment: its history, and what each host that answered saw of its processes.
#pragma once

#include "inspection/format/actor_list.hpp"
#include "inspection/format/wait_report.hpp"
#include "inspection/journal/job_history.hpp"

namespace troupe::inspection {

struct usage {
  double processor_seconds = 0, waiting_seconds = 0;
  std::uint64_t resident_bytes = 0;
  std::uint64_t messages_sent = 0, bytes_sent = 0, messages_received = 0, bytes_received = 0;
  /// Absent where the kernel does not let a supervisor read its child's memory.
  std::optional<std::uint64_t> posted_receives, unexpected_messages;
};

/// A wait report that is still valid, with its times brought up to date.
struct wait_state {
  wait_report report;
  /// How long ago the rank last polled. Absent if that is overdue, as when it gets no processor.
  std::optional<double> polled_ago;
  /// Whether a thread that is not waiting in MPI might still call it.
  bool has_free_thread = false;
};

enum class scheduling : std::uint8_t { running, sleeping, stopped };

struct rank_state {
  process_id id{};
  std::int32_t pid = 0;
  scheduling kernel_state = scheduling::running;
  std::string call;  ///< empty outside MPI
  usage used;
  std::vector<collective_count> finished;
  std::vector<collective_count> agreements;  ///< begun, on the latest communicators to have any
  std::optional<wait_state> waiting;
  actor_list actors;
  std::vector<call_stack> stacks;  ///< of its threads, if they were asked for
};

struct host_report {
  std::int32_t pid = 0;
  entry_kind::restarted detector{};
  std::vector<rank_state> processes;
  /// Taken out of the wait reports, so that each is sent once.
  std::vector<group_note> groups;
};

enum class response : std::uint8_t { not_asked, silent, answered };

struct host_answer {
  response given = response::not_asked;
  host_report report;
};

struct snapshot {
  job_history past;
  double time = 0;  ///< since the job started
  /// The hosts looked at their processes within this many seconds of each other.
  double time_spread = 0;
  std::vector<host_answer> hosts;  ///< as in `past`, or none for a stored journal
  std::vector<entry> latest_entries;
};

}  // namespace troupe::inspection
