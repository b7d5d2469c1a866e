// The procedures of the module troupe.
#include <troupe/heal.h>

#include "fortran/arguments.hpp"
#include "fortran/descriptor.hpp"
#include "fortran/strings.hpp"
#include "mpi_api/fortran_port/fortran_port.hpp"

namespace troupe::fortran {
namespace {

/// Gives `keep` the name, the address and the size in bytes.
int keep_array(const char* call, const string_in& name, const array_layout& array, auto keep) {
  if (array.element_count() < 0 || !array.is_contiguous()) {
    return troupe_fortran_refuse(call, holder::comm, to_fortran(MPI_COMM_WORLD),
                                 "memory must be contiguous, and not an assumed-size array");
  }
  return keep(name.get(), array.base, array.element_count() * array.element_size);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void troupe_heal_(void (*body)(const int* comm), const int* options, int* ierror) {
  const auto run = [](MPI_Comm comm, void* given) {
    const int number = to_fortran(comm);
    (*static_cast<decltype(body)*>(given))(&number);
  };
  finish(ierror, troupe_heal(run, &body, handle<MPI_Info>(options)));
}
[[gnu::alias("troupe_heal_")]] decltype(troupe_heal_) troupe_heal_f08_;

void troupe_keep_(const char* name, const void* memory, int* ierror, std::size_t length) {
  finish(ierror, keep_array("troupe_keep", {name, length}, array_layout(memory), troupe_keep));
}

void troupe_keep_shared_(const char* name, const void* memory, int* ierror, std::size_t length) {
  finish(ierror, keep_array("troupe_keep_shared", {name, length}, array_layout(memory), troupe_keep_shared));
}

void troupe_keep_block_(const char* name, const void* memory, const MPI_Count* offset, int* ierror,
                        std::size_t length) {
  const array_layout array(memory);
  const auto keep = [&](const char* text, void* base, std::size_t bytes) {
    return troupe_keep_block(text, base, bytes, *offset * array.element_size);
  };
  finish(ierror, keep_array("troupe_keep_block", {name, length}, array, keep));
}

void troupe_checkpoint_(int* ierror) { finish(ierror, troupe_checkpoint()); }
void troupe_give_up_(int* ierror) { finish(ierror, troupe_give_up()); }
}
#pragma GCC visibility pop

}  // namespace troupe::fortran
