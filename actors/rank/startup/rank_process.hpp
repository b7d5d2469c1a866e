// Makes a rank of this process: joins the node supervisor, maps the host's memory and starts the transports.
#pragma once

#include "actors/rank/checkpoints/checkpoint_thread.hpp"
#include "actors/rank/introspection/communicator_namer.hpp"
#include "actors/rank/progress/background_progress.hpp"
#include "actors/rank/rank_actor.hpp"
#include "actors/rank/startup/network.hpp"
#include "actors/rank/startup/supervisor_link.hpp"

namespace troupe {

class wait_reporter;

class rank_process final : private checkpoint_thread::host_binding {
public:
  rank_process(rank_lock& lock, communicator_namer name_communicators);
  ~rank_process();

  rank_actor& rank() { return rank_; }
  background_progress& background() { return background_; }

  /// Starts a supervisor for a singleton, unless it has one.
  void find_supervisor();

  /// Whether mpiexec has started it, as a member of the job's first world.
  [[nodiscard]] bool is_of_first_world() const {
    return rank_.is_supervised() && !is_singleton_ && !attachment_.is_direct &&
           rank_.welcome().parents.empty();
  }

  /// Null unless mpiexec --heal takes images of this rank.
  checkpoint_thread* checkpoints() { return checkpoints_.get(); }

  /// Lets the supervisors take an image of this process. Returns when the body of troupe_heal is to run, here
  /// and in each process that is restored from that image.
  protocol::body_may_run enter_body(protocol::heals rules);

  /// Ends `victims`, or else the caller's world, and this process with them.
  [[noreturn]] void abort(std::optional<std::vector<process_id>> victims, int code, std::string cause);

private:
  supervisor_link::attachment attach();
  rank_actor::uplink uplink();
  void make_checkpoint_thread(os::descriptor socket);
  void end_checkpoint_thread();

  [[nodiscard]] int link() const override { return attachment_.supervisor->link(); }
  [[nodiscard]] std::vector<int> descriptors() const override;
  void rejoin() override;

  rank_lock& lock_;
  supervisor_link::attachment attachment_;
  shm::segment segment_;
  os::mapping host_page_, page_;
  shm::sleeper sleeper_;
  rank_actor rank_;
  background_progress background_{rank_.progress(), lock_};
  std::optional<network> network_;
  std::unique_ptr<wait_reporter> wait_reporter_;
  std::unique_ptr<checkpoint_thread> checkpoints_;
  bool is_singleton_ = false;
};

}  // namespace troupe
