#include "mpi_api/user_reduction.hpp"

#include <algorithm>
#include <limits>

#include "mpi_api/datatypes.hpp"

namespace troupe::api {
namespace {

/// A function that counts in an int gets the data in pieces.
template <class Count>
void call(void (*function)(void*, void*, Count*, MPI_Datatype*), const buffer& left, const buffer& right,
          MPI_Datatype type) {
  for (std::int64_t done = 0; done < right.count;) {
    auto count =
        static_cast<Count>(std::min<std::int64_t>(right.count - done, std::numeric_limits<Count>::max()));
    const std::int64_t first = std::exchange(done, done + count);
    function(left.items(first, count).base, right.items(first, count).base, &count, &type);
  }
}

}  // namespace

void user_reduction::apply(const buffer& left, const buffer& right) const {
  // The program may have freed the datatype since the operation began, and still needs a handle to it.
  MPI_Datatype type = publish(*right.type);
  std::visit([&](auto* function) { call(function, left, right, type); }, function_);
  release(*right.type);
}

}  // namespace troupe::api
