// A rank's part in taking process images (see protocol/messages/checkpoint_messages.hpp). It has
// a thread of its own, so a rank that computes takes part at once. With the rank's lock, that thread knows
// all others to be outside MPI or at a wait.
//
// Shared memory is saved as it is, so only the network has to be brought to rest.
#pragma once

#include "actors/rank/rank_actor.hpp"
#include "actors/rank/startup/network.hpp"

namespace troupe {

class checkpoint_thread final : private subscriber {
public:
  /// What belongs to the process's place on its host.
  struct host_binding {
    [[nodiscard]] virtual int link() const = 0;
    [[nodiscard]] virtual std::vector<int> descriptors() const = 0;
    /// In a restored process: reads the new greeting, and opens those descriptors anew.
    virtual void rejoin() = 0;

  protected:
    ~host_binding() = default;
  };

  checkpoint_thread(os::descriptor socket, rank_actor& rank, rank_lock& lock, network& others,
                    host_binding& host);

  /// The lock must be enabled. Only the first call does anything.
  void start();
  /// It must be called before this is destroyed.
  void finish();
  /// For each message to the supervisors. A restored rank has new ones, which must be told again what it
  /// waits for.
  void note_sent(const protocol::from_rank& message);

private:
  using signal = protocol::checkpoint_signal;

  void on_mail(const protocol::to_rank& mail) override;
  void take_part();
  // These two give false if the checkpoint is called off meanwhile.
  bool drain();
  bool await_other_ranks();
  /// True in a restored process.
  bool stop_and_fork();
  void send(signal::kind what, std::int64_t value = 0) const;
  signal receive();

  os::descriptor socket_;
  rank_actor& rank_;
  rank_lock& lock_;
  network& network_;
  host_binding& host_;
  std::thread thread_;
  std::atomic<bool> is_finishing_ = false;

  protocol::attempt_number attempt_ = 0;
  std::optional<protocol::drain_network> drain_order_;
  std::vector<protocol::contribution> undecided_;
  bool is_finalizing_ = false, has_contributed_since_hold_ = false;
  int unanswered_requests_ = 0;
};

}  // namespace troupe
