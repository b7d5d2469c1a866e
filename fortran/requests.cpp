#include "fortran/requests.hpp"

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace troupe::fortran {
namespace {

struct stand_in_table {
  std::mutex lock;
  std::unordered_map<int, std::unique_ptr<stand_in>> by_request;
};

/// Never destroyed, since a program may call MPI from an exit handler.
stand_in_table& stand_ins() {
  static auto* const table = new stand_in_table;
  return *table;
}

/// Most programs have none, and take no lock.
std::atomic<std::size_t> stand_in_count = 0;

/// Calls `use` with the index and the stand-in of each request that has one. It may take the stand-in away.
void for_each_stand_in(const int* requests, MPI_Count count, auto use) {
  if (stand_in_count == 0) return;
  auto& [lock, by_request] = stand_ins();
  const std::lock_guard guard(lock);
  for (MPI_Count i = 0; i < count; ++i) {
    const auto found = by_request.find(requests[i]);
    if (found == by_request.end()) continue;
    use(i, found->second);
    if (!found->second) by_request.erase(found);
  }
  stand_in_count = by_request.size();
}

}  // namespace

void attach(int request, stand_in* held) {
  auto& [lock, by_request] = stand_ins();
  const std::lock_guard guard(lock);
  by_request[request].reset(held);
  stand_in_count = by_request.size();
}

started_requests::started_requests(int* numbers, int count) : handle_array(numbers, count) {
  for_each_stand_in(numbers, count, [](MPI_Count, auto& held) { held->fetch(); });
}

completed_requests::~completed_requests() {
  for_each_stand_in(numbers_, count_, [&](MPI_Count index, auto& held) {
    const bool is_freed = get()[index] == MPI_REQUEST_NULL;
    if (is_freed || flag_ == nullptr || *flag_ != 0) held->deliver();
    if (is_freed) held.reset();
  });
}

freed_request::freed_request(int* number) : handle_array(number, 1) {
  bool has_stand_in = false;
  for_each_stand_in(number, 1, [&](MPI_Count, auto&) { has_stand_in = true; });
  if (has_stand_in) PMPI_Request_get_status(*get(), &is_complete_, MPI_STATUS_IGNORE);
}

freed_request::~freed_request() {
  if (*get() != MPI_REQUEST_NULL) return;
  for_each_stand_in(numbers_, 1, [&](MPI_Count, auto& held) {
    // The operation goes on, and nothing will say when it has stopped using this memory.
    if (is_complete_ == 0) return static_cast<void>(held.release());
    held->deliver();
    held.reset();
  });
}

class future_comm::result final : public stand_in {
public:
  explicit result(int* number) : number_(number) {}
  void fetch() override {}
  void deliver() override {
    if (comm == delivered_) return;
    *number_ = to_fortran(comm);
    delivered_ = comm;
  }

  MPI_Comm comm = MPI_COMM_NULL;

private:
  int* number_;
  MPI_Comm delivered_ = nullptr;
};

future_comm::future_comm(int* number) : result_(new result(number)) {}

MPI_Comm* future_comm::get() { return &result_->comm; }

void future_comm::follow(int code, const int* request) {
  std::unique_ptr<result> owned(result_);
  owned->deliver();
  if (code == MPI_SUCCESS) attach(*request, owned.release());
}

}  // namespace troupe::fortran
