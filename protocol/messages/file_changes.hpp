// What a file was like before a job changed it. Each record is a state, not an operation, so applying a log
// from its end to its start puts everything back, and may be done again after an interruption.
// They are stored in checkpoint directories: a change needs a new `images::format_version`.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace troupe::protocol {

namespace old {

struct absent {};
/// Comes before the `bytes` of the same path.
struct regular_file {
  std::uint64_t size;
  std::uint32_t mode;
  std::int64_t modified_ns;
};
struct bytes {
  std::uint64_t offset;
  std::string content;
};
struct directory {
  std::uint32_t mode;
};
struct symbolic_link {
  std::string target;
};
/// The change cannot be undone. The cause follows the path in a sentence.
struct unknown {
  std::string cause;
};
/// A directory that holds the files of the records before it. Its mode is left to its own record.
struct parent {};

}  // namespace old

struct file_record {
  std::string path;
  /// Names a host's own disk. Empty for a file system that hosts may share.
  std::string disk;
  std::variant<old::absent, old::regular_file, old::bytes, old::directory, old::symbolic_link, old::unknown,
               old::parent>
      was;
};

/// A file must still have this many of its bytes, since no record has them.
struct required_file {
  std::string path;
  std::uint64_t size;
  /// As in a record. With a size of 0, it says that another host has used the same path on another disk.
  std::string disk;
};

}  // namespace troupe::protocol
