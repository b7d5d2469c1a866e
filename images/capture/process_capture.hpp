// Makes the images of a host's ranks, from outside, in two parts. While the ranks are stopped it saves what
// they share with each other and with the kernel. Their private memory is read later from their forks, which
// the kernel keeps unchanged by copy-on-write.
#pragma once

#include <map>
#include <set>

#include "images/format/image_file.hpp"
#include "images/format/installation.hpp"
#include "images/format/memory_map.hpp"
#include "transport/host/segment.hpp"

namespace troupe::images {

struct stopped_process {
  process_id current, original;
  pid_t pid, fork;
  std::uint64_t restart_point_at;
  std::set<int> library_descriptors;
  std::array<file_identity, 3> streams;
};

/// One image in the making. Its functions throw `obstacle`, or std::system_error if the image cannot be
/// written.
class process_capture {
public:
  /// What the captures of one host's ranks have in common.
  struct host_state {
    host_state(const shm::segment& memory, const std::vector<stopped_process>& ranks);

    const shm::segment& memory;
    /// By file and offset.
    std::map<std::pair<file_identity, std::uint64_t>, backing::segment_block> blocks;
    std::set<file_identity> segment_files;
    /// The parts of nameless files that an image has already: file, offset and size.
    std::set<std::tuple<file_identity, std::uint64_t, std::uint64_t>> saved_parts;
    /// Those of all ranks, since any of them may hold a lock in memory that they share.
    std::vector<pid_t> threads;
    /// See `inherited_files::begun_streams`.
    std::map<file_identity, bool> begun_streams;
    std::vector<local_file> local_files;
    /// The first hosts of the ranks whose images have `local_files`.
    std::set<std::uint64_t> groups_with_local_files;
  };

  process_capture(stopped_process rank, int image_file);

  void save_shared_state(host_state& host);
  /// Needs only the fork, and gives the image's size.
  std::uint64_t save_private_memory();

private:
  void save_kernel_state();
  void save_own_blocks(const shm::segment& memory);
  void save_shared_mapping(const map_entry& entry, host_state& host);
  void save_open_nameless_file(const open_descriptor& open, host_state& host);
  void save_file_range(int file, std::uint64_t from, std::uint64_t size, std::uint64_t position,
                       std::vector<extent>& extents, const std::vector<pid_t>& lock_holders = {});
  void save_private_mapping(const map_entry& entry, int page_map, installed_libraries& libraries);
  void save_pages(region& into, std::uint64_t start, std::uint64_t size);

  stopped_process rank_;
  image_writer writer_;
  os::descriptor memory_;
  process_image image_{};
  std::vector<pid_t> threads_;
  std::uint64_t private_size_ = 0;
  std::vector<char> room_;
};

}  // namespace troupe::images
