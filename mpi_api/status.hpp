// The hidden fields of an MPI_Status: how many bytes arrived, and whether the operation was cancelled.
#pragma once

#include <cstring>

#include "actors/rank/request.hpp"
#include "mpi_types.h"

namespace troupe::api {

inline std::int64_t bytes_of(const MPI_Status& status) {
  std::int64_t bytes = 0;
  std::memcpy(&bytes, status.MPI_internal, sizeof bytes);
  return bytes;
}
inline void set_bytes(MPI_Status& status, std::int64_t bytes) {
  std::memcpy(status.MPI_internal, &bytes, sizeof bytes);
}

inline bool is_cancelled(const MPI_Status& status) { return status.MPI_internal[2] != 0; }
inline void set_cancelled(MPI_Status& status, bool cancelled) { status.MPI_internal[2] = cancelled ? 1 : 0; }

/// Sets all but MPI_ERROR, which only the calls that complete several requests may touch.
inline void fill(MPI_Status* status, const outcome& result) {
  if (status == nullptr) return;
  status->MPI_SOURCE = result.source == proc_null    ? MPI_PROC_NULL
                       : result.source == any_source ? MPI_ANY_SOURCE
                                                     : result.source;
  status->MPI_TAG = result.tag == any_tag ? MPI_ANY_TAG : result.tag;
  set_bytes(*status, static_cast<std::int64_t>(result.bytes));
  set_cancelled(*status, result.cancelled);
}

}  // namespace troupe::api
