#include "io/file.hpp"

#include <fcntl.h>

#include <filesystem>

#include "actors/collective/constructors/construction.hpp"

namespace troupe::io {

file::file(communicator& parent, const std::string& path, const access_mode& mode, const info& hints)
    : mode_(mode), hints_(*parent.everyone()) {
  hints_.take(hints);
  open_everywhere(parent, path, permissions_in(hints));
  comm_ = &shared_.emplace(parent).comm();
  std::optional<error> problem;
  try_step(problem, [&] { run_at_root(parent, [&] { return shared_->advance_pointer(pointer_); }); });
  if (!problem) return;
  // The call may have succeeded at other members, which must not wait for this one.
  comm_->revoke();
  try_step_anyway(problem, [&] { shared_->close(); });
  throw error(*problem);
}

void file::open_everywhere(communicator& parent, const std::string& path, mode_t permissions) {
  const int flags = !mode_.writes ? O_RDONLY : mode_.reads ? O_RDWR : O_WRONLY;
  if (mode_.creates) {
    run_collectively(parent, [&] {
      if (parent.rank() == 0)
        storage_ = {path, flags | O_CREAT | (mode_.is_exclusive ? O_EXCL : 0), permissions};
    });
  }
  pointer_ = reduce_collectively(parent, [&] {
               if (!storage_) storage_ = {path, flags, permissions, mode_.creates};
               if (mode_.deletes_on_close) path_to_delete_ = std::filesystem::absolute(path);
               return mode_.appends ? storage_.size() : 0;
             }).greatest;
}

void file::close() {
  comm_->owner().progress().wait_until([&] { return pending_operations_ == 0; });
  std::optional<error> problem;
  try_step(problem, [&] { run_collectively(*comm_, [&] { storage_.close(); }); });
  if (!path_to_delete_.empty()) {
    try_step(problem, [&] { at_first_rank([&] { remove_file(path_to_delete_); }); });
    // Rank 0 may be dead, so each survivor tries.
    if (problem) ::unlink(path_to_delete_.c_str());
    os::revalidate_path(path_to_delete_);
  }
  try_step_anyway(problem, [&] { shared_->close(); });
  shared_.reset();
  if (problem) throw error(*problem);
}

void file::at_first_rank(const std::function<void()>& step) {
  run_collectively(*comm_, [&] {
    if (comm_->rank() == 0) step();
  });
}

void file::set_view(const std::function<view_request()>& asked) {
  view next;
  view_request request;
  // Once all are here, no access through the shared pointer is under way.
  if (mode_.is_sequential) synchronise(*comm_);
  const extremes runs = reduce_collectively(*comm_, [&] {
    request = asked();
    if (request.displacement.has_value() == mode_.is_sequential)
      fail(error_class::arg,
           "disp must be MPI_DISPLACEMENT_CURRENT just when the file has MPI_MODE_SEQUENTIAL");
    const std::int64_t displacement =
        request.displacement ? *request.displacement : view_.place_of(shared_->pointer());
    next = {displacement, *request.etype, *request.filetype, mode_.writes};
    return next.is_empty() ? long_run : next.mean_run();
  });
  at_first_rank([&] { shared_->set_pointer(0); });
  view_ = std::move(next);
  encoding_ = request.encoding;
  may_interleave_ = runs.least < long_run;
  pointer_ = 0;
}

void file::set_atomic(bool is_atomic) {
  require_same(*comm_, "flag", [&] {
    storage_.sync_if_delayed();
    return is_atomic ? 1 : 0;
  });
  is_atomic_ = is_atomic;
}

void file::resize(std::int64_t size) { change_size(size, &storage::resize); }
void file::reserve(std::int64_t size) { change_size(size, &storage::reserve); }

void file::change_size(std::int64_t size, void (storage::*change)(std::int64_t)) {
  require_same(*comm_, "size", [&] {
    if (size < 0) fail(error_class::arg, "size is {}, but must not be negative", size);
    require_random_access();
    require(direction::write);
    storage_.sync_if_delayed();
    return size;
  });
  at_first_rank([&] {
    (storage_.*change)(size);
    storage_.sync_if_delayed();
  });
}

// Others wait for this rank, since it may have written their data as their aggregator.
void file::sync() {
  run_collectively(*comm_, [&] { storage_.sync(); });
  // Only now have all synced. A program need not call this twice to see what the others wrote.
  storage_.drop_cache();
}

std::int64_t file::position() const {
  require_random_access();
  return pointer_ / view_.unit();
}

void file::seek(std::int64_t offset, origin from) {
  require_random_access();
  pointer_ = target_of(offset, from, pointer_);
}

std::int64_t file::shared_position() {
  require_random_access();
  return shared_->pointer() / view_.unit();
}

void file::seek_shared(std::int64_t offset, origin from) {
  require_same(*comm_, "offset", [&] {
    require_random_access();
    return offset;
  });
  at_first_rank([&] { shared_->set_pointer(target_of(offset, from, shared_->pointer())); });
}

std::int64_t file::target_of(std::int64_t offset, origin from, std::int64_t current) const {
  const std::int64_t base = from == origin::start     ? 0
                            : from == origin::current ? current
                                                      : view_.end_of(size());
  std::int64_t target = 0;
  if (__builtin_add_overflow(base / view_.unit(), offset, &target) || target < 0)
    fail(error_class::arg, "a seek by {} from offset {} leaves the view", offset, base / view_.unit());
  return view_.position_of(target);
}

void file::require_random_access() const {
  if (mode_.is_sequential)
    fail(error_class::unsupported_operation, "'{}' was opened with MPI_MODE_SEQUENTIAL", path());
}

void file::require(direction way) const {
  if (way == direction::write && !mode_.writes)
    fail(error_class::read_only, "'{}' is open only for reading", path());
  if (way == direction::read && !mode_.reads)
    fail(error_class::access, "'{}' is open only for writing", path());
}

}  // namespace troupe::io
