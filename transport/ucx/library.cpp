#include "transport/ucx/library.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "model/error.hpp"
#include "transport/ucx/am_message.hpp"
#include "transport/ucx/hardware.hpp"

namespace troupe::ucx {
namespace {

/// Through the environment: UCX reads some of these as it loads, and the others have different names in each
/// version's API. What the user has set stands, but for the size of segments.
void set_defaults() {
  const auto set = [](const char* name, const std::string& value) { ::setenv(name, value.c_str(), 0); };
  // The program's signals are its own.
  set("UCX_HANDLE_ERRORS", "none");
  set("UCX_DEBUG_SIGNO", "0");
  // Memory hooks serve only the cache of RDMA registrations.
  if (!has_rdma_hardware()) set("UCX_MEM_EVENTS", "n");
  set("UCX_VFS_ENABLE", "n");
  // A death is mpiexec's to report, and the standard output is the program's.
  set("UCX_LOG_LEVEL", "fatal");
  set("UCX_LOG_FILE", "stderr");
  // A silent host must not block the process that connects to it.
  set("UCX_TCP_CONN_NB", "y");
  // An active message must fit in one segment to leave in one step. The margin is for UCX's own headers.
  const std::string segment = std::to_string(largest_am_message + 1024);
  for (const char* name : {"UCX_TCP_TX_SEG_SIZE", "UCX_TCP_RX_SEG_SIZE"}) ::setenv(name, segment.c_str(), 1);
}

class symbol {
public:
  symbol(void* handle, const char* name) : address_(::dlsym(handle, name)) {
    if (address_ == nullptr) fail(error_class::other, "this UCX is too old: it has no {}", name);
  }
  template <class Function>
  operator Function*() const {
    return reinterpret_cast<Function*>(address_);
  }

private:
  void* address_;
};

library load() {
  set_defaults();
  void* const handle = ::dlopen("libucp.so.0", RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail(error_class::other, "cannot load UCX: {}", ::dlerror());
  const auto find = [handle](const char* name) { return symbol(handle, name); };
  return {.get_version = find("ucp_get_version"),
          .config_read = find("ucp_config_read"),
          .config_modify = find("ucp_config_modify"),
          .config_release = find("ucp_config_release"),
          .init_version = find("ucp_init_version"),
          .cleanup = find("ucp_cleanup"),
          .worker_create = find("ucp_worker_create"),
          .worker_destroy = find("ucp_worker_destroy"),
          .worker_get_address = find("ucp_worker_get_address"),
          .worker_release_address = find("ucp_worker_release_address"),
          .worker_set_am_recv_handler = find("ucp_worker_set_am_recv_handler"),
          .worker_progress = find("ucp_worker_progress"),
          .worker_arm = find("ucp_worker_arm"),
          .ep_create = find("ucp_ep_create"),
          .ep_flush_nbx = find("ucp_ep_flush_nbx"),
          .ep_close_nbx = find("ucp_ep_close_nbx"),
          .am_send_nbx = find("ucp_am_send_nbx"),
          .get_nbx = find("ucp_get_nbx"),
          .mem_map = find("ucp_mem_map"),
          .mem_unmap = find("ucp_mem_unmap"),
          .rkey_pack = find("ucp_rkey_pack"),
          .rkey_buffer_release = find("ucp_rkey_buffer_release"),
          .ep_rkey_unpack = find("ucp_ep_rkey_unpack"),
          .rkey_destroy = find("ucp_rkey_destroy"),
          .request_free = find("ucp_request_free"),
          .status_string = find("ucs_status_string")};
}

}  // namespace

void library::check(ucs_status_t status, std::string_view doing) const {
  if (status != UCS_OK) fail(error_class::other, "{}: {}", doing, status_string(status));
}

const library& ucp() {
  static const library loaded = load();
  return loaded;
}

}  // namespace troupe::ucx
