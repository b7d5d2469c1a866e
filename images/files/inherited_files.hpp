// The descriptors that mpiexec's caller has left open, beside the standard streams. All ranks of mpiexec's
// host share them, and they outlive a rollback.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "images/format/process_image.hpp"

namespace troupe::images {

/// For any thread.
class inherited_files {
public:
  inherited_files();

  /// Those whose data can be read only once: pipes, sockets and terminals.
  [[nodiscard]] std::vector<int> streams() const;
  /// A rank is about to read or duplicate that file. Tells whether that takes data from one of the streams.
  bool note_reading(file_identity file);
  /// The streams that ranks have begun to read, and for each whether they have come to its end.
  std::map<file_identity, bool> begun_streams();
  /// For ranks that start again. Restored ones have offsets of their own.
  void rewind() const;

private:
  std::map<int, file_identity> streams_;
  std::map<int, off_t> first_offsets_;
  std::mutex lock_;
  std::set<int> begun_;
};

}  // namespace troupe::images
