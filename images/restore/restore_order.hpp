// What a node supervisor gives troupe-restore. The descriptors are inherited.
#pragma once

#include "images/format/process_image.hpp"
#include "model/aliases.hpp"

namespace troupe::images {

struct restore_order {
  std::string name;  ///< such as "rank 3 on node2"
  process_id original;
  std::vector<process_alias> aliases;
  std::int32_t image, checkpoint_socket;
  bool is_spare;  ///< it goes on only after a signal on that socket
  std::vector<std::int32_t> segment;
  /// The new, empty files that stand for those, and that the ranks of a host share again.
  std::vector<std::pair<file_identity, std::int32_t>> nameless_files;
};

/// Makes this process the one in the image, or throws std::runtime_error with what stands against that.
/// `connect` gives the link to the node supervisor.
[[noreturn]] void restore(const restore_order& order, int (*connect)());

}  // namespace troupe::images
