// The rank processes of a host, from their start until they are reaped, and the memory that they share.
#pragma once

#include "actors/supervisor/node/processes/child_process.hpp"
#include "actors/supervisor/node/processes/rank_streams.hpp"
#include "os/io/worker_thread.hpp"
#include "os/process/limits.hpp"

namespace troupe::supervisor {

class rank_processes : private child_process::observer {
public:
  struct command_source {
    /// The result runs on the thread that starts the rank, and may block.
    virtual std::function<os::command()> prepare(std::shared_ptr<const protocol::launch> order,
                                                 std::size_t index) = 0;
    virtual void forget(process_id spare) = 0;

  protected:
    ~command_source() = default;
  };

  rank_processes(os::event_loop& loop, shm::segment memory, const protocol::job_settings& job,
                 child_process::observer& parent, const job_sender& send, output_relay& output,
                 input_feed& input);

  /// Instead of from `command_for`.
  void take_commands_from(command_source& source) { commands_ = &source; }
  void when_all_started(std::function<void()> action) { on_all_started_ = std::move(action); }
  void set_processors(std::size_t count) { processors_ = count; }
  [[nodiscard]] const shm::segment& memory() const { return memory_; }
  [[nodiscard]] const auto& running() const { return running_; }

  /// Each of the order's ranks will be reported as ended, even if it never starts.
  void launch(protocol::launch order);
  /// A later `launch` with the same ids takes these processes, and starts none.
  void start_spares(protocol::launch order);
  void drop_spares();
  /// Takes in a process that runs already. It is reported as ended when it ends, or is let go.
  void adopt(process_id rank, pid_t pid, os::descriptor link);
  void release_singleton(process_id rank);
  void kill(process_id rank);
  void signal_all(int number);
  void announce_mail(process_id rank);
  void watch_closely(process_id rank);
  /// Gives none if `owner` has no such file.
  [[nodiscard]] os::descriptor open_window_file(process_id owner, int descriptor) const;
  /// They may be waiting for the vote of one that has entered MPI_Finalize.
  void wake_voters();
  void reap_orphans() const;
  /// One that a rank has started, and whose parent has ended.
  [[nodiscard]] std::optional<pid_t> find_adopted_process() const;
  /// Once no rank is left: ends the processes that they have started, and calls back.
  void kill_leftovers(std::function<void()> then);
  /// Ends every descendant of this process, and reports nothing more.
  void kill_everything();

private:
  struct pending_start {
    std::shared_ptr<const protocol::launch> order;
    std::size_t placed;
    os::descriptor input;
    bool is_spare = false;
  };

  void prepare();
  void start_next();
  void start(process_id id, pending_start& rank);
  void on_started(process_id id, std::future<child_process::started> result);
  void add_running(process_id id, child_process::started child);
  /// If `step` fails, so does the launch of that rank's world.
  void attempt(process_id id, const std::function<void()>& step);
  void refuse(process_id failed, const std::string& cause, int status);
  void on_attached(process_id rank, pid_t pid, os::descriptor link) override;
  void on_ended(const protocol::ended& news) override;
  void reap_ended();
  void look_for_cause_of_kills();
  void count_surplus();
  [[nodiscard]] bool reads_input(const protocol::launch& order, std::size_t placed) const;

  os::event_loop& loop_;
  bool terminal_output_;
  protocol::stream_settings streams_;
  child_process::observer& parent_;
  job_sender send_;
  output_relay& output_;
  input_feed& input_;
  shm::segment memory_;
  os::mapping host_page_ = memory_.map_host_page();
  command_source* commands_ = nullptr;
  std::function<void()> on_all_started_;
  std::size_t processors_ = 1;
  bool suspended_ = false, has_unexplained_kill_ = false;
  std::uint64_t kills_for_memory_ = 0;

  std::map<process_id, pending_start> waiting_;
  std::map<process_id, child_process::started> spares_;
  std::map<process_id, std::unique_ptr<child_process>> running_, unreaped_;
  os::timer next_start_, reap_timer_;
  /// It runs while the job supervisor places the ranks.
  os::timer preparation_{loop_, [this] { prepare(); }};
  /// Finding and loading a program may wait for a file server, and heartbeats must not.
  os::worker_thread starter_{loop_};
};

}  // namespace troupe::supervisor
