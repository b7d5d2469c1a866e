// Built with another MPI's mpicxx. It uses the callbacks of that library's bindings for C++.
#include <mpi.h>

#include <cstdio>

namespace {

int handled = 0, deleted = 0, failures = 0;

void check(bool holds, const char* claim) {
  if (!holds) failures += std::printf("FAIL: %s\n", claim);
}

void multiply(const void* left, void* right, int count, const MPI::Datatype& type) {
  if (count == 1 && type == MPI::INT) *static_cast<int*>(right) *= *static_cast<const int*>(left);
}

void note_error(MPI::Comm& comm, int* code, ...) {
  if (comm.Get_size() == 1) handled = MPI::Get_error_class(*code);
}

int note_deletion(MPI::Comm& /*comm*/, int /*key*/, void* value, void* /*state*/) {
  deleted = *static_cast<int*>(value);
  return MPI::SUCCESS;
}

}  // namespace

int main() {
  MPI::Init();
  MPI::Op product;
  product.Init(multiply, true);
  int factor = MPI::COMM_WORLD.Get_rank() + 2;
  MPI::COMM_WORLD.Allreduce(MPI::IN_PLACE, &factor, 1, MPI::INT, product);
  check(factor == 24, "an operation is applied");

  const int key = MPI::Comm::Create_keyval(MPI::Comm::DUP_FN, note_deletion, nullptr);
  MPI::COMM_WORLD.Set_attr(key, &factor);
  MPI::COMM_WORLD.Dup().Free();
  check(deleted == 24, "an attribute is copied and deleted");

  MPI::COMM_SELF.Set_errhandler(MPI::Comm::Create_errhandler(note_error));
  MPI_Send(&factor, 1, MPI_INT, 7, 0, MPI_COMM_SELF);
  check(handled == MPI::ERR_RANK, "a handler is called");

  MPI::COMM_WORLD.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
  try {
    MPI::COMM_WORLD.Send(&factor, -1, MPI::INT, 0, 0);
#ifdef OPEN_MPI
    check(MPI::mpi_errno == MPI::ERR_COUNT, "bindings that were built without exceptions note the error");
#else
    check(false, "an error is thrown");
#endif
  } catch (MPI::Exception& error) {
    check(error.Get_error_class() == MPI::ERR_COUNT, "the exception has its class");
  }

  char library[MPI_MAX_LIBRARY_VERSION_STRING];
  int length = 0;
  MPI_Get_library_version(library, &length);
  MPI::Finalize();
  if (failures == 0) std::printf("PASS on %.6s\n", library);
  return failures > 0;
}
