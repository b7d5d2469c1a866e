// One rank's part in troupe_heal (see protocol/messages/healing_messages.hpp). It is made before the rank's
// image is taken, so each attempt starts with the same healer, and fetches the last checkpoint. It never sees
// a failure: the supervisors end all ranks instead.
#pragma once

#include "actors/rank/mail_listener.hpp"
#include "healing/abandonment_watch.hpp"
#include "healing/checkpoint_files.hpp"
#include "healing/directory_lock.hpp"
#include "healing/memory_store.hpp"
#include "healing/streams/open_files.hpp"
#include "healing/streams/stream_buffers.hpp"

namespace troupe::healing {

struct options {
  /// False if the supervisors cannot take this world back. Only the directory is then of use.
  bool is_supervised;
  int copies;
  bool may_shrink = false;
  std::filesystem::path directory;  ///< empty: checkpoints stay in memory
  command_line command;             ///< of this process, if there is a directory
  bool forces_resume = false;
  std::function<std::vector<io::file*>()> mpi_files = [] { return std::vector<io::file*>(); };
};

class healer {
public:
  healer(rank_actor& self, options chosen);

  /// For the body.
  [[nodiscard]] const ref<communicator>& comm() const { return work_; }

  /// Collective, and the first call of an attempt.
  void resume(const protocol::body_may_run& order);
  /// Collective for a block.
  void keep(const region& memory);
  /// Collective.
  void checkpoint();
  /// Collective. Once it returns, a death is no longer healed.
  void finish();
  /// The body cannot go on at this rank, and so fails at the others too.
  void abandon();
  /// Asks for a rollback of all ranks.
  [[noreturn]] void go_back();

private:
  struct kept_memory {
    region::sharing kind;
    std::uint64_t offset;
    std::span<std::byte> content;
  };

  void fetch_checkpoint(const protocol::body_may_run& order);
  void open_directory(bool has_gone_back);
  bool resume_from_directory(checkpoint_files& files, bool is_first_attempt);
  /// Commits, in memory, the checkpoint of which these are the parts that this rank reads.
  void adopt(std::uint64_t number, const std::vector<const checkpoint_part*>& parts, int its_ranks);
  void restore(const region& memory);

  [[noreturn]] void await_rollback(protocol::go_back order);
  void capture(const std::vector<region>& regions);
  void deliver_output();
  [[nodiscard]] std::vector<region> regions_to_save() const;
  /// Gives the error, if it could not.
  std::optional<error> write_file(std::uint64_t number);
  [[nodiscard]] bool repeats_last_checkpoint();
  void report_checkpoint(bool is_progress);
  /// Gives the claims that hold.
  std::uint32_t commit(std::uint64_t number, std::uint32_t claims);
  std::uint32_t vote(std::uint32_t claims);
  void require_attempt() const;
  void leave(protocol::leaves_body::ending how);
  [[nodiscard]] int rank() const { return control_->position(); }
  [[nodiscard]] int size() const { return control_->everyone()->size(); }

  rank_actor& self_;
  options options_;
  abandonment_watch watch_;
  ref<communicator> work_, control_;
  stream_buffers buffers_;
  std::optional<open_files> open_files_;
  memory_store store_;
  directory_lock lock_;
  std::optional<checkpoint_files> files_;
  mail_listener<protocol::body_is_over> end_of_healing_;
  mail_listener<protocol::move_wanted> move_request_;

  std::uint64_t attempt_ = 0;
  /// Of the last whole checkpoint, and of the last that is whole in the directory.
  std::uint64_t number_ = 0, stored_ = 0;
  protocol::failure_count count_;
  std::map<std::string, kept_memory, std::less<>> kept_;
  std::uint64_t traffic_at_start_ = 0;
  bool has_communicated_ = false, has_checkpointed_ = false, has_left_ = false;
  /// Why the attempt has ended for all ranks, if it has.
  std::optional<error> end_;
};

}  // namespace troupe::healing
