// Waking a process of this host. It sleeps on a futex, or, if it also waits for the network, on a socket.
#pragma once

#include "model/identity.hpp"
#include "os/descriptor.hpp"
#include "transport/shm/process_page.hpp"

namespace troupe::shm {

/// Wakes the owner if it sleeps. The caller has published its news, and then fenced.
void wake(process_id owner, process_page& page);

/// For the node supervisor: tells the owner that its link has messages. This wakes it whatever the page
/// says, since a process may have died halfway through `wake`.
void announce_mail(process_page& page);

/// The socket that becomes readable when the owner is woken from `on_sockets`.
os::descriptor open_alarm(process_id owner);

}  // namespace troupe::shm
