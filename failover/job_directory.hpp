// The directory of mpiexec --detach. docs/detached.md lists its files.
#pragma once

#include <array>
#include <filesystem>

#include "failover/state_log.hpp"

namespace troupe::failover {

/// How the `troupe` command reaches the present supervisor.
struct supervisor_address {
  protocol::contact reachable_at;
  std::string secret;
  std::int64_t failure_timeout_ms;
};

/// Its functions wait for a file system, and throw std::runtime_error.
class job_directory final : public log_files {
public:
  explicit job_directory(std::filesystem::path path) : path_(std::move(path)) {}

  /// Makes it, and refuses one that has another job's files. `job` is what every supervisor needs from
  /// mpiexec's command line. Input is copied only from a regular file.
  void prepare(std::string_view job, int input) const;
  /// Throws unless this host sees a running job there.
  [[nodiscard]] std::string read_job() const;
  void publish(const supervisor_address& address) const;
  [[nodiscard]] supervisor_address address() const;
  /// Absent while the job runs.
  [[nodiscard]] std::optional<int> status() const;
  /// Once the status is written.
  void remove_state();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path path_of(job_file file) const;
  [[nodiscard]] std::filesystem::path input() const { return state() / "stdin"; }
  [[nodiscard]] std::filesystem::path undo_log() const { return state() / "undo"; }

  epoch_number latest_epoch() override;
  bool create(epoch_number epoch) override;
  void seal(epoch_number epoch) override;
  bool is_sealed() override;
  void write(int half, std::uint64_t offset, std::string_view bytes) override;
  std::string read(epoch_number epoch, int half) override;
  void discard(epoch_number epoch) override;
  void carry_out(const std::vector<file_write>& writes) override;
  bool has_job_ended() override;

private:
  [[nodiscard]] std::filesystem::path state() const { return path_ / "state"; }
  [[nodiscard]] std::filesystem::path path_of(epoch_number epoch, int half) const;
  void write_durably(const os::descriptor& file, std::uint64_t offset, std::string_view bytes) const;

  std::filesystem::path path_;
  std::array<os::descriptor, 2> halves_;
  std::map<job_file, os::descriptor> streams_;
  /// Hosts that share a local file system share its cache too.
  bool must_sync_ = true;
};

}  // namespace troupe::failover
