// Pipes, terminals and plain reads and writes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/io/descriptor.hpp"

namespace troupe::os {

struct pipe {
  descriptor reader, writer;
};

pipe open_pipe();
/// A pipe whose writer sees a terminal, and so does not hold lines back. A plain one if terminals ran out.
pipe open_terminal_pipe();
descriptor open_null();
/// A nameless file that holds `content`, positioned at its start.
descriptor file_holding(std::string_view content);
bool is_null_device(int file);
/// Those of this process. One of them was the listing's own, and is closed again.
std::vector<int> open_descriptors();
void stop_blocking(int file);
/// Whether epoll accepts the descriptor. Regular files and some devices are always ready, and it refuses
/// them.
bool can_be_watched(int file);

/// One read. The result is empty if it would block, and absent at the end of the stream.
std::optional<std::string> read_some(int file);
/// The same, for a descriptor that blocks and that other processes may read too.
std::optional<std::string> read_without_waiting(int file);
std::string read_all(int file);
/// All of a file of /proc, which may come a page at a time. Empty if its process has gone.
std::string read_proc(const std::string& path);
/// Waits as long as it takes. Gives 0, or the errno of the failure.
int write_all(int file, std::string_view bytes);

}  // namespace troupe::os
