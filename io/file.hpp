// An open file, as one of its members keeps it. It has a communicator of its own, through which deaths and
// revocations reach it. The collective calls here block, and give all members the same error.
#pragma once

#include "io/hints.hpp"
#include "io/shared_state.hpp"
#include "io/views/representation.hpp"

namespace troupe::io {

struct access_mode {
  bool reads, writes;
  bool creates, is_exclusive, appends;
  bool deletes_on_close;
  bool is_sequential;
};

enum class origin : std::uint8_t { start, current, end };

/// What MPI_File_set_view asks for. The types are as they lie in the file.
struct view_request {
  std::optional<std::int64_t> displacement;  ///< Empty for where the shared pointer is.
  ref<const datatype> etype, filetype;
  const representation* encoding;  ///< Null if the file holds values as memory does.
};

class file final : public counted {
public:
  /// Collective over `parent`.
  file(communicator& parent, const std::string& path, const access_mode& mode, const info& hints);

  /// Releases what is local, whatever it throws (fault rule 23).
  void close();

  [[nodiscard]] communicator& comm() const { return *comm_; }
  [[nodiscard]] const std::string& path() const { return storage_.path(); }
  [[nodiscard]] const view& current_view() const { return view_; }
  [[nodiscard]] const representation* encoding() const { return encoding_; }
  [[nodiscard]] bool is_atomic() const { return is_atomic_; }
  [[nodiscard]] std::int64_t size() const { return storage_.size(); }
  file_hints& hints() { return hints_; }

  // Collective. An argument is a function if one member alone may fail to compute it, since all must then
  // fail.

  void set_view(const std::function<view_request()>& asked);
  void set_atomic(bool is_atomic);
  void resize(std::int64_t size);
  void reserve(std::int64_t size);
  void sync();

  // The file pointers, in etypes. Only `seek_shared` is collective.

  [[nodiscard]] std::int64_t position() const;
  void seek(std::int64_t offset, origin from);
  std::int64_t shared_position();
  void seek_shared(std::int64_t offset, origin from);

  /// For checkpoints. Only the first rank reads and sets the shared one.
  struct pointers {
    std::int64_t own, shared;
  };
  pointers get_pointers() { return {pointer_, comm_->rank() == 0 ? shared_->pointer() : 0}; }
  void set_pointers(pointers saved) {
    pointer_ = saved.own;
    if (comm_->rank() == 0) shared_->set_pointer(saved.shared);
  }

private:
  friend class file_operation;

  void open_everywhere(communicator& parent, const std::string& path, mode_t permissions);
  void at_first_rank(const std::function<void()>& step);
  void change_size(std::int64_t size, void (storage::*change)(std::int64_t));
  [[nodiscard]] std::int64_t target_of(std::int64_t offset, origin from, std::int64_t current) const;
  void require_random_access() const;
  void require(direction way) const;

  ref<communicator> comm_;
  access_mode mode_;
  file_hints hints_;
  storage storage_;
  /// Absolute, since the program may change its directory. Empty unless it is to be deleted on closing.
  std::string path_to_delete_;
  std::optional<shared_state> shared_;

  view view_;
  const representation* encoding_ = nullptr;
  /// Whether any member's view has short runs.
  bool may_interleave_ = false;
  bool is_atomic_ = false;
  std::int64_t pointer_ = 0;  ///< In the view's stream.
  int pending_operations_ = 0;
};

}  // namespace troupe::io
