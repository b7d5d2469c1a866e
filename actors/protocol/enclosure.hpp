// A descriptor inside a message. It can travel only within a host.
#pragma once

#include <memory>

#include "os/descriptor.hpp"

namespace troupe::protocol {

/// Shared because messages can be copied. The receiver moves the descriptor out.
using enclosure = std::shared_ptr<os::descriptor>;

inline enclosure enclose(os::descriptor file) { return std::make_shared<os::descriptor>(std::move(file)); }

}  // namespace troupe::protocol
