// The images that a host holds. With a checkpoint directory they are its files. Otherwise they have no name,
// so they go when the supervisor does, and they are on the host's disk: as page cache, they give way to a job
// that needs the memory.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "os/io/descriptor.hpp"
#include "protocol/messages/checkpoint_messages.hpp"

namespace troupe::supervisor {

struct image_name {
  protocol::attempt_number checkpoint;
  process_id original;

  bool operator<(const image_name& other) const {
    return std::pair(checkpoint, original) < std::pair(other.checkpoint, other.original);
  }
  [[nodiscard]] std::string file_name() const;
};

/// In TMPDIR or /var/tmp. Only its owner can open it.
os::descriptor create_nameless_file();

/// For any thread. Its functions may wait for a file system, and throw std::system_error.
class image_store {
public:
  explicit image_store(std::string directory)
      : directory_(std::move(directory)), is_durable_(!directory_.empty()) {}

  [[nodiscard]] bool is_durable() const { return is_durable_; }
  void forget_directory() { is_durable_ = false; }

  [[nodiscard]] os::descriptor create(const image_name& name) const;
  /// The file is whole.
  void add(const image_name& name, os::descriptor file);
  [[nodiscard]] os::descriptor open(const image_name& name);
  /// The job supervisor tidies a directory.
  void keep_only(protocol::attempt_number checkpoint, protocol::attempt_number latest_attempt);

private:
  std::string directory_;
  std::atomic<bool> is_durable_;
  std::mutex lock_;
  std::map<image_name, os::descriptor> nameless_;
};

}  // namespace troupe::supervisor
