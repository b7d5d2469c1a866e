#include "transport/host/wake.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cinttypes>
#include <cstdio>

#include "model/aliases.hpp"
#include "os/memory/futex.hpp"
#include "os/process/limits.hpp"
#include "os/system_error.hpp"

namespace troupe::shm {
namespace {

// In the abstract namespace, so that no file is left. A datagram carries nothing, so a stray one is harmless.
sockaddr_un wake_address(process_id owner) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "troupe-alarm-%016" PRIx64,
                static_cast<std::uint64_t>(current_id(owner)));
  return address;
}

/// A wake-up that is dropped would leave another process asleep for ever.
os::descriptor datagram_socket() try {
  return os::descriptor(
      os::checked(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "cannot open a socket"));
} catch (const std::system_error& problem) {
  os::exit_on_error(problem);
}

void send_wake_datagram(process_id owner) {
  // A new socket each time: unread datagrams count against their sender, and would block a shared one.
  const os::descriptor sender = datagram_socket();
  const sockaddr_un address = wake_address(owner);
  // It fails only if the owner has no wake-up socket, or has wake-ups waiting already.
  ::sendto(sender.get(), "", 1, 0, reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

}  // namespace

void wake(process_id owner, process_page& page) {
  if (page.sleep.load() == awake) return;
  const std::uint32_t mode = page.sleep.exchange(awake);
  if (mode == on_futex) os::futex_wake(page.sleep);
  if (mode == on_sockets) send_wake_datagram(owner);
}

void announce_mail(process_page& page) {
  // A process that sleeps on sockets has its link among them.
  page.mail = 1;
  // It may have read this mail already and gone to sleep on sockets, and its peers must still see it asleep.
  std::uint32_t mode = on_futex;
  page.sleep.compare_exchange_strong(mode, awake);
  os::futex_wake(page.sleep);
}

os::descriptor open_wake_socket(process_id owner) {
  os::descriptor wake_socket = datagram_socket();
  const sockaddr_un address = wake_address(owner);
  os::checked(::bind(wake_socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              "cannot name a socket");
  return wake_socket;
}

}  // namespace troupe::shm
