// The single copy of a rendezvous between two hosts, by RDMA.
//
// Only the receiver moves data, with gets, so no peer ever writes to a user's buffer. The sender registers
// its buffer, and sends the key ahead of the RTS. Either side can abort without the other's processor:
//
// - The receiver waits for its own gets, which the hardware completes or fails.
// - The sender changes the generation of the buffer's slot, which the receiver reads after the data. It keeps
//   the registration until the receiver confirms, since a get with a dead key would break the connection.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <string>

#include "transport/direct_copier.hpp"
#include "transport/ucx/endpoint.hpp"

namespace troupe::ucx {

/// Memory that the peer may read.
class registration {
public:
  registration(worker& local_worker, std::span<const std::byte> memory);
  registration(const registration&) = delete;
  ~registration();

  /// Empty if UCX cannot register the memory, as when it is read-only.
  [[nodiscard]] const std::string& key() const { return key_; }

private:
  ucp_context_h context_;
  ucp_mem_h handle_ = nullptr;
  std::string key_;
};

class rdma_copier final : public direct_copier {
public:
  /// What it has to tell the peer's copier. The link sends these before any later packet.
  struct note {
    enum class kind : std::int32_t { generations_key, buffer_key, withdrawn, released };

    kind what;
    std::uint32_t slot;
    /// The address of the generations, or the generation of a buffer.
    std::uint64_t value = 0;
    std::string key;
  };

  rdma_copier(worker& local_worker, endpoint& to_peer, std::function<void()> on_new_note);
  rdma_copier(const rdma_copier&) = delete;
  /// It waits until UCX has let go of every destination, and closes the endpoint for that if need be.
  ~rdma_copier();

  std::deque<note>& notes() { return notes_; }
  void on_note(const note& arrived);

  std::optional<exposed_buffer> expose(std::span<const std::byte> source) override;
  void push(const exposed_buffer& /*exposed*/, std::uint64_t /*destination*/, std::size_t /*size*/) override {
  }
  void reclaim(const exposed_buffer& exposed, bool is_released) override;

  readability probe(const exposed_buffer& exposed, std::size_t size) override;
  [[nodiscard]] bool is_worth_sharing(std::size_t /*size*/) const override { return false; }
  pull_result pull(const exposed_buffer& exposed, std::span<std::byte> destination, bool is_shared) override;
  bool stop(const exposed_buffer& exposed) override;

private:
  static constexpr std::uint32_t slot_count = 256;

  /// A buffer of the peer's.
  struct source {
    rdma_copier* owner;
    std::uint32_t slot;
    std::uint64_t generation = 0;
    endpoint::remote_key key;
    std::size_t requested = 0;
    std::uint32_t generation_read = 0;
    bool has_asked_generation = false, is_in_flight = false, has_failed = false, is_withdrawn = false;

    [[nodiscard]] bool is_of(const exposed_buffer& exposed) const { return generation == exposed.generation; }
  };

  void tell(note message);
  void get(source& from, std::span<std::byte> into, std::uint64_t address, const endpoint::remote_key& key);
  void release_if_withdrawn(source& from);
  static void on_got(void* request, ucs_status_t status, void* from);

  worker& worker_;
  endpoint& endpoint_;
  std::function<void()> on_new_note_;
  std::deque<note> notes_;

  std::array<std::atomic<std::uint32_t>, slot_count> generations_{};
  std::optional<registration> generations_registration_;
  std::map<std::uint32_t, registration> exposed_;

  std::uint64_t peers_generations_ = 0;
  endpoint::remote_key peers_generations_key_;
  std::map<std::uint32_t, source> sources_;
  std::size_t gets_in_flight_ = 0;
};

}  // namespace troupe::ucx
