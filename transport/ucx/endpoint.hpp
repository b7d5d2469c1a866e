// Sends active messages to one peer's worker, and gets its memory. What UCX may keep of a message after the
// call is a copy, never a user's buffer, so a transfer can be aborted without the peer's help.
#pragma once

#include <array>

#include "transport/ucx/worker.hpp"

namespace troupe::ucx {

class endpoint {
public:
  /// `on_change` is called when an operation completes later than it was started, and on failure.
  endpoint(worker& local_worker, std::span<const std::byte> address, std::function<void()> on_change);
  endpoint(const endpoint&) = delete;

  /// False if there is no room now, or it has failed.
  bool send(const am_header& head, const payload& bytes);
  struct key_deleter {
    void operator()(ucp_rkey_h key) const { ucp().rkey_destroy(key); }
  };
  using remote_key = std::unique_ptr<ucp_rkey, key_deleter>;

  /// Null if the key is of no use on this connection.
  remote_key unpack(const std::string& key);
  /// With UCS_INPROGRESS, `on_done` is called later.
  ucs_status_t get(std::span<std::byte> into, std::uint64_t address, const remote_key& key,
                   ucp_send_nbx_callback_t on_done, void* argument);
  void fail(ucs_status_t status) { on_error(this, handle_, status); }
  /// Has UCX fail all that is under way.
  void close_now() {
    fail(UCS_ERR_CANCELED);
    try_to_close();
  }

  /// Whether the peer's UCX has all that was sent. Starts to find out, if need be.
  bool is_flushed();
  /// No more calls of `on_change`.
  void abandon() {
    on_change_ = [] {};
  }
  /// True once it may be destroyed before its worker. It waits for UCX to notice the peer's end by itself:
  /// closing sooner, with a write blocked, makes UCX's TCP use freed memory when the socket does end.
  bool try_to_close();

  [[nodiscard]] bool has_failed() const { return status_ != UCS_OK; }
  [[nodiscard]] const char* explain_failure() const { return api_.status_string(status_); }
  [[nodiscard]] bool is_sending() const { return sending_ > 0; }

private:
  struct pending_send {
    endpoint* owner = nullptr;
    block_pool::block bytes;
  };

  enum class send_result : std::uint8_t { refused, sent, under_way };

  send_result post_send(const void* head, std::span<const std::byte> bytes, pending_send* copy);
  bool is_under_way(ucs_status_ptr_t request);
  void complete(void* request, ucs_status_t status);
  ucp_request_param_t control_params();
  static void on_sent(void* request, ucs_status_t status, void* sent);
  static void on_control_done(void* request, ucs_status_t status, void* self);
  static void on_error(void* self, ucp_ep_h handle, ucs_status_t status);

  const library& api_ = ucp();
  block_pool& blocks_;
  bool sends_in_one_step_;
  std::function<void()> on_change_;
  ucp_ep_h handle_ = nullptr;
  std::array<pending_send, 8> pending_sends_;
  std::size_t sending_ = 0;
  /// Flushes and closes that are under way.
  std::size_t control_operations_ = 0;
  bool has_sent_since_flush_ = false;
  /// The first error.
  ucs_status_t status_ = UCS_OK;
};

}  // namespace troupe::ucx
