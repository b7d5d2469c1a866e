// Puts this process to sleep until a peer on its host, its supervisor or the network wakes it.
#pragma once

#include <chrono>
#include <optional>
#include <span>

#include "os/io/descriptor.hpp"
#include "transport/host/process_page.hpp"

namespace troupe::shm {

class sleeper {
public:
  /// `link` is the descriptor on which the supervisor's mail arrives, or -1.
  sleeper(process_id self, process_page& page, int link) : self_(self), page_(page), link_(link) {}

  void watch(int link) { link_ = link; }
  [[nodiscard]] int link() const { return link_; }
  /// -1 if there is none yet. A restored process opens it anew, since its name has changed.
  [[nodiscard]] int wake_socket() const { return wake_socket_.get(); }
  void reopen_wake_socket();

  /// From now on, senders wake this process. The caller polls once more, and then sleeps or not.
  void announce(bool with_network);
  void sleep(std::span<const int> network, std::optional<std::chrono::nanoseconds> limit);
  /// Whether nobody has woken it since.
  [[nodiscard]] bool is_announced() const { return page_.sleep != awake; }
  void mark_awake() { page_.sleep.store(awake, std::memory_order_relaxed); }
  /// Called by another thread of this process.
  void wake_self();

private:
  process_id self_;
  process_page& page_;
  int link_;
  os::descriptor wake_socket_;
};

}  // namespace troupe::shm
