// Accesses to a window, and the calls that open and close their epochs.
#include "calls/windows.hpp"

namespace troupe::api {
namespace {

buffer one_element(const void* address, const rma::target_buffer& target, const char* name) {
  return arg::typed_buffer(address, 1, *target.type, name);
}

bool has(int assertion, int mode) { return (assertion & mode) != 0; }

}  // namespace

void fetch_and_op(const void* origin, void* result, const rma::target_buffer& target, const reduction& op,
                  window_object& win) {
  const buffer operand = arg::is_no_op(op) ? buffer{} : one_element(origin, target, "origin_addr");
  const buffer fetched = one_element(result, target, "result_addr");
  win.core.perform(rma::access::accumulate(operand, &fetched, target, op));
}

void compare_and_swap(const void* origin, const void* expected, void* result,
                      const rma::target_buffer& target, window_object& win) {
  const buffer fresh = one_element(origin, target, "origin_addr"),
               old = one_element(expected, target, "compare_addr"),
               fetched = one_element(result, target, "result_addr");
  // Enough for the integers, which alone can be compared.
  std::array<std::byte, 2 * sizeof(__int128)> both;
  const std::size_t size = std::min(fresh.size(), sizeof(__int128));
  fresh.pack(0, {both.data(), size});
  old.pack(0, {both.data() + size, size});
  const buffer operand{both.data(), 2, target.type};
  win.core.perform(rma::access::compare_and_swap(operand, fetched, target));
}

// MPI may ignore assertions. Only MPI_MODE_NOSUCCEED and MPI_MODE_NOCHECK have an effect here.

void win_fence(int assertion, window_object& win) {
  win.core.fences().fence(has(assertion, MPI_MODE_NOSUCCEED));
}
void win_post(const group& origins, int /*assertion*/, window_object& win) { win.core.pscw().post(origins); }
void win_start(const group& targets, int /*assertion*/, window_object& win) {
  win.core.pscw().start(targets);
}
void win_complete(window_object& win) { win.core.pscw().complete(); }
void win_wait(window_object& win) { win.core.pscw().wait(); }
void win_test(window_object& win, int& flag) { flag = static_cast<int>(win.core.pscw().test()); }

void win_lock(rma::lock_kind kind, int rank, int assertion, window_object& win) {
  win.core.passive().lock(rank, kind, has(assertion, MPI_MODE_NOCHECK));
}
void win_unlock(int rank, window_object& win) { win.core.passive().unlock(rank); }
void win_lock_all(int assertion, window_object& win) {
  win.core.passive().lock_all(has(assertion, MPI_MODE_NOCHECK));
}
void win_unlock_all(window_object& win) { win.core.passive().unlock_all(); }

void win_flush(int rank, window_object& win) { win.core.passive().flush(rank, false); }
void win_flush_local(int rank, window_object& win) { win.core.passive().flush(rank, true); }
void win_flush_all(window_object& win) { win.core.passive().flush_all(false); }
void win_flush_local_all(window_object& win) { win.core.passive().flush_all(true); }
void win_sync(window_object& win) { win.core.passive().sync(); }

}  // namespace troupe::api
