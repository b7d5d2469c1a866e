// One child of a node supervisor: the process that was started and, if that is a wrapper, the one behind it
// that uses MPI.
#pragma once

#include "actors/supervisor/node/processes/death_watch.hpp"
#include "images/format/process_image.hpp"
#include "os/process/process.hpp"
#include "protocol/messages/tree_messages.hpp"
#include "transport/host/segment.hpp"

namespace troupe::supervisor {

class child_process {
public:
  /// How long a wrapper gets to pass on the status of an MPI process that has failed.
  static constexpr std::chrono::milliseconds wrapper_grace{100};

  struct observer {
    virtual ~observer() = default;
    virtual void on_attached(process_id rank, pid_t pid, os::descriptor link) = 0;
    /// Called once, when the MPI process is really gone.
    virtual void on_ended(const protocol::ended& news) = 0;
  };

  struct started {
    os::descriptor listener;  ///< where its MPI_Init calls
    os::process process;
    std::array<images::file_identity, 3> streams;
  };
  /// Takes as long as the program's file system does.
  static started start(os::command what);

  child_process(os::event_loop& loop, process_id id, started child, const shm::segment& memory,
                observer& parent);
  /// For a process that is no child of this one, and has a link already.
  child_process(os::event_loop& loop, process_id id, os::process adopted, const shm::segment& memory,
                observer& parent);

  [[nodiscard]] shm::process_page& page() const { return page_.as<shm::process_page>(); }
  /// Of the process that uses MPI, as far as is known.
  [[nodiscard]] pid_t pid() const { return wrapped_ ? wrapped_->pid() : child_.pid(); }
  [[nodiscard]] bool is_wrapped() const { return wrapped_.has_value(); }
  [[nodiscard]] const std::array<images::file_identity, 3>& streams() const { return streams_; }
  [[nodiscard]] bool owns(pid_t other) const { return other == child_.pid() || other == pid(); }

  /// Reaches the rank's whole process group.
  void signal(int number) const;
  /// Kills it, since its supervisor is ending. An adopted process that is done with MPI is left to its
  /// parent.
  void abandon();
  /// An adopted process is no descendant, so nobody else waits for it.
  void await_end_if_abandoned() const;
  /// For a process that holds its liveness mutex.
  void watch_closely(const shm::segment& memory);
  /// Undoes that: a process that takes this one's place needs its locks on files.
  void await_whole_end() { awaits_whole_end_ = true; }
  [[nodiscard]] bool is_watched_closely() const { return death_watch_ && death_watch_->is_running(); }
  /// Reports the end now. The status is the kernel's, unless one is given.
  void finish(std::optional<os::exit_status> status = {});
  /// After `on_ended`. A wrapper script that outlives its rank is left to whoever reaps orphans.
  void reap() const;

private:
  void accept();
  void child_ended();
  void wrapped_ended();

  os::event_loop& loop_;
  process_id id_;
  observer& parent_;
  os::mapping page_;
  os::descriptor listener_;
  os::process child_;
  std::array<images::file_identity, 3> streams_{};
  std::optional<os::process> wrapped_;
  bool attached_ = false, adopted_ = false, finished_ = false, awaits_whole_end_ = false,
       is_abandoned_ = false;
  std::optional<os::watch> on_caller_, on_child_end_, on_wrapped_end_;
  std::optional<death_watch> death_watch_;
  os::timer grace_timer_;
};

}  // namespace troupe::supervisor
