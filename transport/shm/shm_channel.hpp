// The channel to another process of this host: the ring to it and the ring from it. Each is made on first
// use, so a rank's memory grows with the peers that it talks to, not with the job.
#pragma once

#include <chrono>
#include <optional>

#include "transport/shm/cma_copier.hpp"
#include "transport/shm/ring.hpp"
#include "transport/shm/shm_transport.hpp"

namespace troupe::shm {

class shm_channel final : public channel {
public:
  shm_channel(local_state& own, process_id peer);

  bool send(const packet_header& header, const payload& bytes) override;
  std::optional<std::size_t> take_next(const packet_header& wanted, std::span<std::byte> into,
                                       int most_polls) override;
  direct_copier* copier() override { return &copier_; }
  [[nodiscard]] std::string_view route() const override { return "shm"; }
  [[nodiscard]] const peer_memory* memory() const override { return &copier_.memory(); }
  void wake() override;

  void open_outgoing();
  void open_incoming(std::size_t ring);
  /// Gives back the memory of both rings, once the peer has ended.
  void release();

  [[nodiscard]] process_id id() const { return peer_; }
  [[nodiscard]] process_page& page() const { return page_.as<process_page>(); }
  [[nodiscard]] std::optional<std::size_t> incoming_ring() const { return incoming_ring_; }
  ring_reader& reader() { return reader_; }

  bool is_active = false, is_disconnected = false;
  bool was_active_lately = false;
  /// When the peer was told to ring the doorbell from now on. Its ring is still polled for a while after
  /// that.
  std::optional<std::chrono::steady_clock::time_point> demoted_at;

private:
  [[nodiscard]] std::size_t claim_ring() const;
  void ring_doorbell();
  bool admits_opportunistic(const payload& bytes);

  ring_reader reader_{nullptr};
  ring_writer writer_{nullptr};
  local_state& own_;
  bool is_wide_ = false;
  unsigned polls_at_last_send_ = 0;
  process_id peer_;
  os::mapping page_, outgoing_, incoming_;
  std::optional<std::size_t> outgoing_ring_, incoming_ring_;
  cma_copier copier_;
};

}  // namespace troupe::shm
