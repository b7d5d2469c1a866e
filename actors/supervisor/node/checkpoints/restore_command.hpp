// The command that starts a rank from its image, in place of its program.
#pragma once

#include "actors/supervisor/node/checkpoints/image_store.hpp"
#include "images/files/file_tracker.hpp"
#include "os/process/process.hpp"
#include "protocol/messages/tree_messages.hpp"
#include "transport/host/segment.hpp"

namespace troupe::supervisor {

/// For the ranks of one launch. It reads files, so it runs where ranks are started.
class restore_commands {
public:
  restore_commands(std::shared_ptr<image_store> store, const shm::segment& memory,
                   std::shared_ptr<images::file_history> history)
      : store_(std::move(store)), segment_(memory.share()), history_(std::move(history)) {}

  /// The command's descriptors stay open until the next call.
  os::command command_for(const protocol::launch& order, std::size_t index, int checkpoint_socket,
                          bool is_spare);

private:
  int stand_in_for(process_id original, const images::nameless_file_part& part);

  std::shared_ptr<image_store> store_;
  std::vector<os::descriptor> segment_;
  std::shared_ptr<images::file_history> history_;  ///< null if files are not tracked
  /// By the host that the ranks first ran on, since each host numbers its own files.
  std::map<std::pair<std::uint64_t, images::file_identity>, os::descriptor> nameless_files_;
  os::descriptor image_, order_file_;
};

}  // namespace troupe::supervisor
