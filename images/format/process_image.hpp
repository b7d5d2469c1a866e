// What an image says of its process. The contents of memory stand before it in the same file.
// Images are stored in checkpoint directories: a change needs a new `format_version`.
#pragma once

#include <sys/stat.h>

#include <array>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "images/threads/restart_point.hpp"
#include "model/identity.hpp"

namespace troupe::images {

inline constexpr std::uint32_t format_version = 1;

/// Why a process cannot be saved now. The text follows the process's name.
struct obstacle : std::runtime_error {
  explicit obstacle(const std::string& cause, bool is_transient = false)
      : runtime_error(cause), is_transient(is_transient) {}

  bool is_transient;
};

/// Saved bytes. Those that no extent has are zeros, or the mapped file's.
struct extent {
  std::uint64_t position;  ///< an address, or an offset in what is restored
  std::uint64_t size, in_image;
};

struct file_identity {
  std::uint64_t device, inode;

  bool operator==(const file_identity&) const = default;
  bool operator<(const file_identity& other) const {
    return std::pair(device, inode) < std::pair(other.device, other.inode);
  }
};

namespace backing {

struct anonymous {
  bool grows_down;
};
/// It must be the same file at the restore.
struct file {
  std::string path;  ///< relative for a library of Troupe's installation
  std::uint64_t offset, size;
  std::int64_t modified_seconds;
  bool is_shared;
  std::uint64_t installed_hash;  ///< of the content of such a library, whose time does not matter

  [[nodiscard]] bool is(const struct stat& now) const {
    return std::cmp_equal(now.st_size, size) && now.st_mtim.tv_sec == modified_seconds;
  }
};
struct nameless_file {
  file_identity file;
  std::uint64_t offset;
};
/// Of the host's shared memory: the page of a process or a ring to it, or with no owner the host's page.
struct segment_block {
  process_id owner;
  std::uint64_t block, offset;
};
/// The vDSO and its data. They are moved, not saved.
struct kernel {
  std::string name;
};

}  // namespace backing

struct region {
  std::uint64_t start, size;
  std::int32_t protection;
  std::variant<backing::anonymous, backing::file, backing::nameless_file, backing::segment_block,
               backing::kernel>
      source;
  std::vector<std::int32_t> advice;  ///< for madvise
  std::vector<extent> contents;
};

/// Shared memory, or a deleted file. Of the processes that share it, the first saves each part.
struct nameless_file_part {
  file_identity file;
  std::uint64_t least_size;
  std::vector<extent> contents;
};

/// A block of the host's shared memory that belongs to this process.
struct saved_block {
  std::uint64_t block;
  std::vector<extent> contents;
};

namespace target {

struct path {
  std::string name;
  std::uint64_t least_size;
};
struct nameless_file {
  file_identity file;
};
struct standard_stream {
  std::int32_t number;
};
/// It shares its offset with that earlier descriptor.
struct duplicate {
  std::int32_t of;
};
/// Both of its ends are in the process, and it is empty.
struct pipe {
  std::uint64_t inode;
};
struct event {
  std::uint64_t count;
  bool is_semaphore;
};
/// Passed down from mpiexec's caller.
struct inherited {};
/// Troupe's own, which the rank opens anew.
struct library {};

}  // namespace target

struct file_lock {
  enum class family : std::uint8_t { flock, posix, open_file };

  family kind;
  bool is_exclusive;
  std::int64_t start, length;
};

struct open_descriptor {
  std::int32_t number, flags;
  std::uint64_t offset;
  std::variant<target::path, target::nameless_file, target::standard_stream, target::duplicate, target::pipe,
               target::event, target::inherited, target::library>
      what;
  std::vector<file_lock> locks;
};

/// The kernel's idea of where code, data, heap, stack, arguments and environment are.
struct memory_layout {
  std::vector<std::uint64_t> addresses;  ///< in the order of `prctl_mm_map`
  std::string auxiliary_vector;
};

/// What the code in an image has found out about its host, and relies on.
struct platform {
  std::string release;  ///< Troupe's
  std::uint64_t vdso_hash;
  std::uint64_t saved_register_sets;
  std::vector<std::uint32_t> processor_features;
};

/// One that the job has made or changed on a host's own disk.
struct local_file {
  std::string path, disk;
  std::uint32_t type;  ///< of `st_mode`. The rest is only for a regular file.
  std::uint64_t size;
  std::int64_t modified_ns;

  bool operator==(const local_file&) const = default;
};

struct process_image {
  platform made_on;
  std::string host;
  restart_point restart;
  memory_layout layout;
  std::string directory;
  std::uint32_t umask;
  std::vector<region> regions;
  std::vector<open_descriptor> descriptors;
  std::vector<nameless_file_part> nameless_files;
  std::vector<saved_block> blocks;
  /// Of the ranks that stay together, the first has those of their host.
  std::vector<local_file> local_files;
};

}  // namespace troupe::images
