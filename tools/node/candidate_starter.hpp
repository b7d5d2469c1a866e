// What keeps a host of a detached job going once ssh and mpiexec are gone.
#pragma once

#include <string>

#include "os/io/descriptor.hpp"

namespace troupe {

/// Lets the ssh that started this process return. Returns in a new process, whose parent stays behind to
/// start troupe-root for each `failover::candidacy` on the socket that is given. A job supervisor must not
/// descend from a node supervisor, which ends all its descendants.
os::descriptor detach_host(const std::string& directory, os::descriptor& link);

}  // namespace troupe
