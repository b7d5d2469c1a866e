// Requests whose results must be brought to the program's variables when they complete.
#pragma once

#include "fortran/arguments.hpp"

namespace troupe::fortran {

/// What stands between the program's variables and a request.
class stand_in {
public:
  virtual ~stand_in() = default;
  /// Before each start of a persistent request.
  virtual void fetch() = 0;
  /// After any call that may have completed the request. So it may come early, and more than once.
  virtual void deliver() = 0;
};

/// Owns `held` until the request is freed.
void attach(int request, stand_in* held);

class started_requests : public handle_array<MPI_Request> {
public:
  started_requests(int* numbers, int count);
};

/// `flag` is the result of a call that only tests, or null.
class completed_requests : public handle_array<MPI_Request> {
public:
  completed_requests(int* numbers, int count, const int* flag) : handle_array(numbers, count), flag_(flag) {}
  ~completed_requests();

private:
  const int* flag_;
};

class freed_request : public handle_array<MPI_Request> {
public:
  explicit freed_request(int* number);
  ~freed_request();

private:
  int is_complete_ = 1;
};

/// The communicator of a nonblocking constructor, which C may write as late as on completion.
class future_comm {
public:
  explicit future_comm(int* number);
  MPI_Comm* get();
  /// After the call that makes the request.
  void follow(int code, const int* request);

private:
  class result;
  result* result_;
};

}  // namespace troupe::fortran
