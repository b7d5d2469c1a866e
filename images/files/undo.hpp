// Puts files back as their records say, on the host that has them.
#pragma once

#include <functional>
#include <set>

#include "protocol/messages/checkpoint_messages.hpp"

namespace troupe::images {

/// Calls `fence` just before each change. Throws std::runtime_error, which names the file.
void undo(
    const protocol::undo_changes& order, const std::function<void()>& fence = [] {});

enum class file_systems : std::uint8_t { shared, local };
/// Writes out what the kernel has cached of those files, as far as they are on such file systems.
void write_through(const std::set<std::string>& paths, file_systems which);

}  // namespace troupe::images
