// This process's UCX context and worker.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>

#include "transport/block_pool.hpp"
#include "transport/ucx/am_message.hpp"
#include "transport/ucx/library.hpp"

namespace troupe::ucx {

class worker {
public:
  using handler = std::function<void(const am_header&, std::span<const std::byte>)>;

  /// Without RDMA hardware it uses the interface of `socket`, which is known to lead to another host.
  /// It adds its descriptors to the epoll instance `events`.
  worker(int socket, int events, handler on_am_message);
  worker(const worker&) = delete;

  [[nodiscard]] ucp_worker_h handle() const { return worker_.get(); }
  [[nodiscard]] ucp_context_h context() const { return context_.get(); }
  [[nodiscard]] const std::string& address() const { return address_; }
  block_pool& blocks() { return blocks_; }

  /// True if anything happened.
  bool progress();
  /// False if there is work already. Otherwise the next event makes `events` readable.
  bool arm() { return api_.worker_arm(handle()) == UCS_OK; }

  void note_new_socket() { has_new_sockets_ = true; }
  /// For all of UCX's sockets at once, so it is put off until a message is long enough to be paced.
  void avoid_pacing();

  /// Before 1.14, UCX's TCP aborts a process whose peer ends while they exchange endpoint ids. A message that
  /// leaves in one step needs no id, so with such a UCX all messages do, or are refused.
  [[nodiscard]] bool sends_in_one_step() const { return sends_in_one_step_; }

private:
  void create_context(int socket);
  void create_worker();
  void listen();
  static ucs_status_t on_message(void* self, const void* header, std::size_t header_size, void* data,
                                 std::size_t size, const ucp_am_recv_param_t* params);

  const library& api_ = ucp();
  int events_;
  handler on_am_message_;
  bool sends_in_one_step_ = false, has_new_sockets_ = false;
  /// What the handler threw, on its way round UCX's stack frames.
  std::exception_ptr failure_;
  block_pool blocks_{largest_am_message};
  std::unique_ptr<ucp_context, decltype(api_.cleanup)> context_{nullptr, api_.cleanup};
  std::unique_ptr<ucp_worker, decltype(api_.worker_destroy)> worker_{nullptr, api_.worker_destroy};
  std::string address_;
};

}  // namespace troupe::ucx
