// Finding this user's jobs on this host or by their directories, and asking one of them something.
#pragma once

#include <fmt/core.h>

#include <chrono>
#include <stdexcept>

#include "inspection/format/control_messages.hpp"
#include "protocol/wire/link.hpp"

namespace troupe::tool {

using deadline = std::chrono::steady_clock::time_point;
inline deadline within(std::chrono::seconds span) { return std::chrono::steady_clock::now() + span; }

struct job_address {
  std::int32_t number;
  std::string socket;
  std::string directory;  ///< instead of those, for a detached job

  [[nodiscard]] std::string name() const {
    return directory.empty() ? fmt::format("job {}", number) : "the job in " + directory;
  }
};

/// Sorted by number. No job is contacted.
std::vector<job_address> find_jobs();
bool is_job_directory(const std::string& path);
/// The job of that number or directory, or without one the only job.
job_address choose_job(const std::string& wanted);

struct job_gone : std::runtime_error {
  using runtime_error::runtime_error;
};

class control_client {
public:
  explicit control_client(const job_address& job);

  /// The request is sent only after the job has sent its version, so that a suspended job does not carry it
  /// out later.
  void send(const inspection::request& query, deadline limit = within(std::chrono::seconds(5)));
  template <class Answer>
  Answer receive(deadline limit = within(std::chrono::seconds(30))) {
    return protocol::decode<Answer>(next_frame(limit));
  }
  [[nodiscard]] int socket() const { return link_.socket(); }

private:
  std::string_view next_frame(deadline limit);

  std::string name_;
  protocol::link link_;
};

inspection::snapshot fetch_snapshot(const job_address& job, const inspection::requests::take_snapshot& query);

}  // namespace troupe::tool
