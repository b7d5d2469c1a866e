// What outlives a detached job's supervisor. Each record of the log holds what has changed in it, along with
// the messages and output that followed from the change. None of those leaves before its record is stored. So
// the next supervisor starts from a state that explains all that anyone was told, and the hosts send it the
// rest again.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "protocol/messages/job_settings.hpp"

namespace troupe::failover {

using protocol::host_index;

/// The supervisor's own state, as it encodes it. Agreements are apart, since they change most often.
enum class section : std::uint8_t { agreements, all_else };
using section_map = std::map<section, std::string>;

enum class job_file : std::uint8_t { output, errors, journal, status };

/// It names its place, so it does no harm if two supervisors carry it out.
struct file_write {
  job_file file;
  std::uint64_t offset;
  std::string text;
};

/// The messages between the supervisor and one host, other than heartbeats.
struct session {
  std::uint64_t consumed = 0;      ///< of the host's
  std::uint64_t confirmed = 0;     ///< of the supervisor's, by the host
  std::deque<std::string> outbox;  ///< those after the confirmed ones
};

struct log_record {
  section_map sections;
  /// Each `outbox` has only the new messages.
  std::map<host_index, session> sessions;
  std::set<host_index> dismissed;
  std::map<job_file, std::uint64_t> file_sizes;
  std::vector<file_write> writes;

  /// A whole state is the sum of its records. It keeps only the writes of the last, which may not have been
  /// carried out.
  void add(log_record later);
};

}  // namespace troupe::failover
