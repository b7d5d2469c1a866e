// What the handle of a window stands for, and the checks behind the kinds in windows.table.
#pragma once

#include "mpi_api/core/arguments.hpp"
#include "mpi_api/p2p/requests.hpp"
#include "rma/window.hpp"

namespace troupe::api {

struct window_object final : error_subject {
  window_object(communicator& parent, const rma::specification& own);

  [[nodiscard]] const communicator* scope() const override { return &core.members().comm(); }

  rma::window core;
  std::string name;
  info hints;
  attribute_list attributes;

  // The predefined attributes that the standard hands out by address.
  MPI_Aint size;
  int unit, flavor, model = MPI_WIN_UNIFIED;
};

extern handle_table<MPI_Win, ref<window_object>, handle_kind::win> windows;

inline error_subject* subject_of(MPI_Win win) { return windows.find(win); }
inline error_subject* subject_of(MPI_Win* win) { return win != nullptr ? windows.find(*win) : nullptr; }

namespace arg {

std::int64_t window_size(std::int64_t value, const char* name);
std::int64_t window_unit(std::int64_t value, const char* name);

inline int window_rank(const window_object& win, int rank, const char* name) {
  const int size = win.core.members().size();
  if (rank >= 0 && rank < size) [[likely]]
    return rank;
  if (rank != MPI_PROC_NULL)
    fail(error_class::rank, "{} is {}, but the window has {} ranks", name, rank, size);
  return proc_null;
}

inline rma::lock_kind lock_type(int value, const char* name) {
  if (value == MPI_LOCK_SHARED) return rma::lock_kind::shared;
  if (value == MPI_LOCK_EXCLUSIVE) return rma::lock_kind::exclusive;
  fail(error_class::locktype, "{} is {}, which is neither MPI_LOCK_SHARED nor MPI_LOCK_EXCLUSIVE", name,
       value);
}

inline int assertion(int value, const char* name) {
  constexpr int all =
      MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED;
  if ((value & ~all) != 0)
    fail(error_class::assert, "{} is {}, which is no set of a window's modes", name, value);
  return value;
}

inline rma::target_buffer target(int rank, std::int64_t displacement, std::int64_t items,
                                 const datatype& type) {
  if (std::int64_t bytes = 0; __builtin_mul_overflow(items, type.size(), &bytes))
    fail(error_class::count, "the target buffer has more bytes than an MPI_Count can hold");
  return {rank, displacement, items, &type};
}

inline const datatype& predefined_datatype(MPI_Datatype handle, const char* name) {
  const datatype& type = committed_datatype(handle, name);
  if (!type.is_predefined()) fail(error_class::type, "{} is derived, but must be predefined", name);
  return type;
}

inline bool is_no_op(const reduction& op) { return op.basic() == basic_op::no_op; }

}  // namespace arg

// Inline, so that a put or a get goes from the C function to the copy without a call.

inline rma::access put(const buffer& origin, const rma::target_buffer& target, window_object& /*win*/) {
  return rma::access::put(origin, target);
}

inline rma::access get(const buffer& origin, const rma::target_buffer& target, window_object& /*win*/) {
  return rma::access::get(target, origin);
}

inline rma::access accumulate(const buffer& origin, const rma::target_buffer& target, const reduction& op,
                              window_object& /*win*/) {
  return rma::access::accumulate(origin, nullptr, target, op);
}

inline rma::access get_accumulate(const buffer& origin, const buffer& result,
                                  const rma::target_buffer& target, const reduction& op,
                                  window_object& /*win*/) {
  return rma::access::accumulate(origin, &result, target, op);
}
}  // namespace troupe::api
