// What comes before each line of the ranks' output, and which files it goes to.
#pragma once

#include <optional>

#include "protocol/messages/tree_messages.hpp"

namespace troupe::supervisor {

/// The texts are patterns for `expand`.
struct output_format {
  std::string prefix;
  std::string output_file, error_file;  ///< empty: mpiexec's own stream
  bool copies_files = false;            ///< whether what goes to a file goes to that stream too
  bool creates_all_files = false;       ///< also those that get nothing

  [[nodiscard]] const std::string& file_for(protocol::stream which) const {
    return which == protocol::stream::out ? output_file : error_file;
  }
};

/// The rank that wrote some output.
struct output_author {
  protocol::world_index world = 0;
  std::int32_t rank = 0;
  std::size_t world_size = 1;
  protocol::stream from = protocol::stream::out;
  protocol::host_index host = 0;
  std::string host_name;
  std::int64_t seconds = 0;  ///< since the job started
};

/// As in MPICH, %r is the rank, %g the world from 0, %p the host's number, %h its name and %t the seconds.
/// And %R is the rank with leading zeros, %w the world from 1, %s the stream and %d the date. Throws
/// std::invalid_argument for any other but %%.
std::string expand(std::string_view pattern, const output_author& author);

/// Starts each line with a tag, and leaves no line half one author's and half another's.
class line_tagger {
public:
  std::string with_tags(const std::string& author, const std::string& tag, std::string_view text);
  /// For text that is written as it is.
  void note_end(const std::string& author, std::string_view text);

private:
  /// The author of the last line, if that has no end yet.
  std::optional<std::string> unfinished_;
};

}  // namespace troupe::supervisor
