// The transport between the processes of one host, a process and itself included.
#pragma once

#include <chrono>
#include <memory>
#include <unordered_map>
#include <vector>

#include "os/memory/huge_pages.hpp"
#include "transport/host/segment.hpp"
#include "transport/transport.hpp"

namespace troupe::shm {

class shm_channel;

/// What all of a process's channels share.
struct local_state {
  const segment& memory;
  process_id self;
  process_page& page;
  const host_page& host;
  unsigned polls = 0;
  /// How many channels take opportunistic eager messages.
  unsigned wide_channels = 0;
  os::huge_page_advisor huge_pages;
};

class shm_transport final : public transport {
public:
  shm_transport(const segment& memory, process_id self, process_page& page, packet_sink& sink);
  ~shm_transport() override;

  [[nodiscard]] bool reaches(process_id peer) const override { return node_of(peer) == node_of(own_.self); }
  channel& connect(process_id peer) override;
  void disconnect(process_id peer) override;
  bool poll() override;
  bool prepare_to_sleep() override;
  process_page* page_of(process_id peer) override;

private:
  shm_channel& channel_for(process_id peer);
  shm_channel& writer_of(std::size_t ring);
  bool drain(shm_channel& sender);
  void answer_doorbells();
  void demote_quiet_rings();
  void release_disconnected();

  os::mapping host_page_;
  local_state own_;
  packet_sink& sink_;
  std::unordered_map<process_id, std::unique_ptr<shm_channel>> channels_;
  std::vector<shm_channel*> by_ring_;
  /// The senders that were active lately, whose rings are read on every poll. The others ring the doorbell.
  std::vector<shm_channel*> active_;
  /// Their memory is released later, so that it delays no recovery.
  std::vector<std::unique_ptr<shm_channel>> disconnected_;
  std::chrono::steady_clock::time_point last_disconnect_;
};

}  // namespace troupe::shm
