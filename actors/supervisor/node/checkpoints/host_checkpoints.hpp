// A node supervisor's part in process images (see protocol/messages/checkpoint_messages.hpp): it takes its
// ranks through each step together, and answers for all of them at once.
#pragma once

#include "actors/supervisor/node/checkpoints/capture_run.hpp"
#include "actors/supervisor/node/checkpoints/image_transfers.hpp"
#include "actors/supervisor/node/processes/rank_processes.hpp"
#include "images/files/file_tracker.hpp"

namespace troupe::supervisor {

class host_checkpoints final : public rank_processes::command_source {
public:
  struct effects {
    std::function<void(protocol::checkpoint_report)> report;
    std::function<void(process_id, protocol::to_rank)> to_rank;
    /// Calls back with a connection to that host.
    std::function<void(protocol::host_index, std::function<void(os::keyed_socket)>)> connect;
  };

  /// Without `settings`, which are those of --heal, changes to files are not tracked. `lease` is the
  /// tracker's.
  host_checkpoints(os::event_loop& loop, const std::optional<protocol::heal_settings>& settings,
                   std::optional<os::duration> lease, rank_processes& ranks, output_relay& output,
                   input_feed& input, kept_parts& parts, effects out);

  void on_launch(const protocol::launch& order);
  void start_spares(protocol::launch order);
  /// For a rank that runs already. Gives its end.
  protocol::passed_fd open_socket(process_id rank);
  /// Gives the rank's end of its checkpoint socket, unless it has that already.
  std::optional<protocol::passed_fd> on_attached(process_id rank);
  void on_ended(process_id rank);
  void receive(process_id rank, const protocol::rank_held& news);
  void receive(const protocol::checkpoint_order& order);
  image_transfers& transfers() { return transfers_; }

private:
  using signal = protocol::checkpoint_signal;

  struct member {
    images::stopped_process process;
    os::descriptor socket;
    protocol::passed_fd ranks_end;
    std::unique_ptr<os::watch> on_signal;
    /// Until it is started, if it is to be restored.
    std::shared_ptr<class restore_commands> restores;
    bool is_spare = false;
  };

  /// A process that is killed when this goes.
  struct fork_handle {
    explicit fork_handle(os::process fork) : process(std::move(fork)) {}
    fork_handle(const fork_handle&) = delete;
    ~fork_handle();

    os::process process;
  };

  member& add_member(process_id current, process_id original);
  std::function<os::command()> prepare(std::shared_ptr<const protocol::launch> order,
                                       std::size_t index) override;
  void forget(process_id spare) override { members_.erase(spare); }

  void on(protocol::hold_ranks order);
  void on(const protocol::drain_ranks& order);
  void on(protocol::capture_ranks order);
  void on(protocol::resume_ranks order);
  void on(const protocol::copy_images& order);
  void on(protocol::copy_parts order);
  void on(protocol::keep_images order);
  void on(protocol::clear_host order);
  void on(const protocol::undo_changes& order);
  void on(protocol::changes_logged /*news*/) { tracker_->on_logged(); }
  void on(protocol::hold_images_locally /*order*/) { store_->forget_directory(); }
  void on(protocol::drop_spares /*order*/) { ranks_.drop_spares(); }

  void read_signal(process_id rank);
  void on_signal(member& from, const signal& news);
  /// Counts an answer, and tells whether it was the last of this step.
  bool is_last_answer();
  void tell(const member& rank, signal::kind what) const;
  void tell_ranks(signal::kind what);
  void capture();
  void on_captured();
  void fail(protocol::step_failed failure);
  void abandon_capture();

  os::event_loop& loop_;
  rank_processes& ranks_;
  output_relay& output_;
  input_feed& input_;
  kept_parts& parts_;
  effects out_;
  std::shared_ptr<image_store> store_;
  std::optional<images::file_tracker> tracker_;
  image_transfers transfers_{loop_, store_, parts_, out_.report};
  os::worker_thread file_worker_{loop_};
  std::map<process_id, member> members_;
  std::shared_ptr<restore_commands> restores_;

  protocol::attempt_number attempt_ = 0;
  /// Whether the ranks' answers for that attempt still count.
  bool is_under_way_ = false;
  std::size_t answers_ = 0;
  std::map<process_id, std::uint64_t> sent_;
  std::list<fork_handle> forks_;
  /// Not yet known to be on their disks.
  std::set<std::string> written_files_;
  std::optional<capture_run> capture_;
};

}  // namespace troupe::supervisor
