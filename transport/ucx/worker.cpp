#include "transport/ucx/worker.hpp"

#include <fcntl.h>
#include <netdb.h>

#include <array>

#include "model/error.hpp"
#include "os/io/network.hpp"
#include "os/io/readiness.hpp"
#include "os/process/limits.hpp"
#include "os/process/threads.hpp"
#include "transport/ucx/hardware.hpp"

namespace troupe::ucx {
namespace {

std::string interface_of(int socket) {
  sockaddr_storage own{};
  socklen_t size = sizeof own;
  std::array<char, NI_MAXHOST> text{};
  ::getsockname(socket, reinterpret_cast<sockaddr*>(&own), &size);
  ::getnameinfo(reinterpret_cast<sockaddr*>(&own), size, text.data(), text.size(), nullptr, 0,
                NI_NUMERICHOST);
  for (const os::interface& each : os::interfaces()) {
    if (each.address == text.data() || "::ffff:" + each.address == text.data()) return each.name;
  }
  return "all";
}

/// UCX aborts if they run out while it starts.
void require_descriptors(int any) {
  std::array<os::descriptor, 32> room;
  for (os::descriptor& each : room) {
    each = os::descriptor(::fcntl(any, F_DUPFD_CLOEXEC, 0));
    if (!each) fail(error_class::other, "cannot start UCX: {}", os::describe_error(errno));
  }
}

}  // namespace

worker::worker(int socket, int events, handler on_am_message)
    : events_(events), on_am_message_(std::move(on_am_message)) {
  require_descriptors(socket);
  const os::signals_blocked meanwhile;  // UCX starts a thread.
  create_context(socket);
  create_worker();
  listen();
}

void worker::create_context(int socket) {
  ucp_config_t* read = nullptr;
  api_.check(api_.config_read(nullptr, nullptr, &read), "cannot read UCX's settings");
  const std::unique_ptr<ucp_config_t, decltype(api_.config_release)> config(read, api_.config_release);
  // Never UCX's shared memory, in which a process that is killed can leave others stuck.
  api_.check(api_.config_modify(read, "TLS", has_rdma_hardware() ? "^sm,self" : "tcp"),
             "cannot choose UCX's transports");
  if (!has_rdma_hardware() && std::getenv("UCX_NET_DEVICES") == nullptr) {
    api_.check(api_.config_modify(read, "NET_DEVICES", interface_of(socket).c_str()),
               "cannot choose UCX's interface");
  }
  unsigned major = 0, minor = 0, release = 0;
  api_.get_version(&major, &minor, &release);
  sends_in_one_step_ = !has_rdma_hardware() && UCP_VERSION(major, minor) < UCP_VERSION(1, 14);
  // UCX 1.18 completes a zero-copy send over TCP twice if the peer dies meanwhile, and then aborts.
  if (!has_rdma_hardware())
    api_.check(api_.config_modify(read, "ZCOPY_THRESH", "inf"), "cannot configure UCX");
  for (const char* name : {"RNDV_THRESH", "KEEPALIVE_INTERVAL"}) {
    if (sends_in_one_step_) api_.check(api_.config_modify(read, name, "inf"), "cannot configure UCX");
  }
  const ucp_params_t params{.field_mask = UCP_PARAM_FIELD_FEATURES,
                            .features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP |
                                        (has_rdma_hardware() ? unsigned{UCP_FEATURE_RMA} : 0U)};
  ucp_context_h context = nullptr;
  api_.check(api_.init_version(UCP_API_MAJOR, UCP_API_MINOR, &params, read, &context), "cannot start UCX");
  context_.reset(context);
}

void worker::create_worker() {
  const ucp_worker_params_t params{
      .field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE | UCP_WORKER_PARAM_FIELD_EVENT_FD,
      .thread_mode = UCS_THREAD_MODE_SERIALIZED,
      .event_fd = events_};
  ucp_worker_h created = nullptr;
  api_.check(api_.worker_create(context_.get(), &params, &created), "cannot make a UCX worker");
  worker_.reset(created);
}

void worker::listen() {
  const ucp_am_handler_param_t params{.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
                                                    UCP_AM_HANDLER_PARAM_FIELD_CB |
                                                    UCP_AM_HANDLER_PARAM_FIELD_ARG,
                                      .id = message_id,
                                      .cb = on_message,
                                      .arg = this};
  api_.check(api_.worker_set_am_recv_handler(handle(), &params), "cannot listen to UCX");
  ucp_address_t* address = nullptr;
  std::size_t size = 0;
  api_.check(api_.worker_get_address(handle(), &address, &size), "cannot get the UCX address");
  address_.assign(reinterpret_cast<const char*>(address), size);
  api_.worker_release_address(handle(), address);
}

ucs_status_t worker::on_message(void* self, const void* header, std::size_t header_size, void* data,
                                std::size_t size, const ucp_am_recv_param_t* params) {
  if ((params->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0 || header_size != sizeof(am_header) ||
      header_size + size > largest_am_message)
    return UCS_OK;
  auto& receiver = *static_cast<worker*>(self);
  am_header head;
  std::memcpy(&head, header, sizeof head);
  try {
    receiver.on_am_message_(head, {static_cast<const std::byte*>(data), size});
  } catch (...) {
    receiver.failure_ = std::current_exception();
  }
  return UCS_OK;
}

void worker::avoid_pacing() {
  if (!std::exchange(has_new_sockets_, false)) return;
  // UCX has no setting for this and does not show its sockets, but its epoll instance is in ours.
  for (const int instance : os::watched_by(events_)) {
    for (const int socket : os::watched_by(instance)) os::avoid_pacing(socket);
  }
}

bool worker::progress() {
  const bool happened = api_.worker_progress(handle()) != 0;
  if (failure_) [[unlikely]]
    std::rethrow_exception(std::exchange(failure_, nullptr));
  return happened;
}

}  // namespace troupe::ucx
