// Opens the rank's transport to other hosts when it first needs one, and passes it the sockets that the
// supervisors have connected.
#pragma once

#include "actors/rank/rank_actor.hpp"
#include "transport/network.hpp"

namespace troupe {

class network final : private connection_broker, private subscriber {
public:
  explicit network(rank_actor& rank);

  /// Waits until it is known whether UCX reaches the ranks of this world that were sent to. A short job would
  /// otherwise be over before a failure could show.
  void await_routes();

  // For checkpoints. See network_transport.
  protocol::traffic hold();
  /// If it gives false, `descriptor` becomes readable when there is more to do.
  bool poll();
  [[nodiscard]] int descriptor() const;
  [[nodiscard]] bool is_drained(std::uint64_t expected) const;
  int finish_sending();
  void close_devices();
  [[nodiscard]] std::vector<int> descriptors() const;
  void reconnect();
  void release();

private:
  void dial(process_id peer) override { rank_.tell(protocol::dial{peer}); }
  void suspect(process_id peer) override { rank_.tell(protocol::suspect{peer}); }
  void on_mail(const protocol::to_rank& mail) override;

  network_transport& open();
  network_transport& open_to(process_id peer);
  std::unique_ptr<network_transport> make_transport();
  void on_ucx_failure(std::optional<process_id> peer, const std::string& cause);
  void display_planned_routes();
  void display_used_routes();

  rank_actor& rank_;
  network_transport* transport_ = nullptr;
  /// Always TCP, since two jobs need not have chosen alike.
  network_transport* to_other_jobs_ = nullptr;
  std::string_view name_;
  bool has_told_of_ucx_ = false, is_held_ = false;
};

}  // namespace troupe
