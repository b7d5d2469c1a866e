// One rank's part of a checkpoint: named regions of memory, copied into a memory file that can outlive the
// rank.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "os/io/descriptor.hpp"
#include "os/memory/mapping.hpp"

namespace troupe::healing {

struct region {
  enum class sharing : std::uint8_t {
    own,     ///< it belongs to this rank
    shared,  ///< all ranks have the same
    block,   ///< a piece of a global array
  };

  std::string_view name;
  sharing kind = sharing::own;
  std::uint64_t offset = 0;  ///< of a block
  std::span<std::byte> content;
};

/// Tells which checkpoint a part is of.
struct part_label {
  std::uint64_t number;   ///< 0 while the part is being written
  std::uint64_t attempt;  ///< tells apart the attempts that came as far as that number
  std::uint64_t stored;   ///< the newest checkpoint that is known to be whole in the directory
  std::int32_t rank, ranks;
};

class checkpoint_part {
public:
  checkpoint_part() = default;
  /// The file of an earlier process.
  explicit checkpoint_part(os::descriptor file);

  /// These two clear the label. `positions` are those of open files, and are never stored on disk.
  void capture(std::span<const region> regions, std::string_view positions);
  void resize(std::size_t size, std::size_t positions_size = 0);

  /// The part counts from this moment, even if the process is killed.
  void set_label(const part_label& label);
  void note_stored(std::uint64_t number);
  [[nodiscard]] part_label label() const;

  /// As they stand in a checkpoint's file.
  [[nodiscard]] std::span<std::byte> bytes() const;
  [[nodiscard]] std::string_view positions() const;
  /// Both of them.
  [[nodiscard]] std::span<std::byte> payload() const {
    return {bytes().data(), bytes().size() + positions().size()};
  }
  /// They point into this part's memory.
  [[nodiscard]] std::vector<region> regions() const;
  /// -1 until it has had a size.
  [[nodiscard]] int file() const { return file_.get(); }

private:
  struct header;

  os::descriptor file_;
  os::mapping memory_;
  std::size_t populated_ = 0;
};

}  // namespace troupe::healing
