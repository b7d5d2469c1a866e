// The folder `images` in --checkpoint-dir. Hosts write the images to it, and the job supervisor the undo log
// and manifest.json, which names the checkpoint that is whole. Only their owner can read any of them.
#pragma once

#include "actors/supervisor/job/checkpoints/healing_state.hpp"
#include "actors/supervisor/job/checkpoints/kept_installation.hpp"

namespace troupe::supervisor {

/// Its functions wait for a file system, and throw std::runtime_error.
class checkpoint_directory {
public:
  /// Each program's arguments.
  using command = std::vector<std::vector<std::string>>;

  /// Makes the folder and locks it. An earlier run must have had the same command, unless `is_forced`.
  /// Throws `other_build` if that run was not of this build of Troupe.
  checkpoint_directory(const std::string& parent, command programs, std::uint32_t fresh_job, bool is_forced);
  /// For the next supervisor of a detached job, with the `path` that the first one had.
  checkpoint_directory(std::string path, command programs, std::uint32_t job);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// The number that the ids in its images have, or else `fresh_job`.
  [[nodiscard]] std::uint32_t job() const { return job_; }
  [[nodiscard]] const std::optional<checkpoint_record>& earlier_run() const { return earlier_run_; }
  [[nodiscard]] protocol::attempt_number latest_attempt() const;

  void commit(const checkpoint_record& whole);
  void drop_abandoned(protocol::attempt_number latest_attempt) const;
  /// The copy of Troupe stays until `close` if the job runs from it.
  void remove();
  /// Leaves what the same command is to resume from, which after a success is nothing.
  void close(bool has_succeeded, bool was_interrupted);

private:
  void read_manifest(bool is_forced);
  void require_same_build() const;
  void release();
  [[noreturn]] void refuse_damaged_manifest() const;
  /// Before a resume touches any file, since a rebuilt program could not go on from them.
  void check_images() const;
  void write_manifest(const checkpoint_record& whole);
  /// Removes the images and logs from before that attempt.
  void tidy(protocol::attempt_number kept) const;

  std::string path_;
  kept_installation::file_list installed_files_;
  command programs_;
  std::uint32_t job_;
  os::descriptor lock_;
  std::optional<checkpoint_record> earlier_run_;
  protocol::attempt_number committed_ = 0;
  bool is_removed_ = false;
};

}  // namespace troupe::supervisor
