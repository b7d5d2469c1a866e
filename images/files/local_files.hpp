// The files that a host's ranks have made or changed on its own disks, since the job began. Images list them,
// so that no rank is restored on a host where it would miss one, or find another under its name.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "images/format/process_image.hpp"
#include "protocol/messages/checkpoint_messages.hpp"

namespace troupe::images {

/// For any thread.
class local_files {
public:
  void add(const protocol::files_changing& changes);
  /// Those of a rank that is restored here.
  void add(const process_image& image);
  void start_epoch(protocol::attempt_number epoch) { epoch_ = epoch; }
  /// Those that exist now.
  std::vector<local_file> survey();

private:
  struct entry {
    std::string disk;
    protocol::attempt_number last_changed;
  };

  std::atomic<protocol::attempt_number> epoch_ = 0;
  std::mutex lock_;
  std::map<std::string, entry> by_path_;
};

/// Throws std::runtime_error, which names a file that this host lacks.
void require_local_files(const process_image& image);

}  // namespace troupe::images
