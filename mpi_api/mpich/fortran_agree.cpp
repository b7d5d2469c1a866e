// MPICH's Fortran bindings take the flag of MPIX_Comm_agree for a result alone. They give C an uninitialised
// variable in its place, and drop the result if a member has failed. So Troupe replaces those procedures.
//
// Exporting their names would not do, since programs link MPICH's Fortran library before this one. So each
// procedure's first instructions become a jump, which holds for every caller and every alias.
#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <string_view>

#include "mpi_types.h"

#if defined(__x86_64__)

extern "C" int MPIX_Comm_agree(MPI_Comm comm, int* flag);
extern "C" int PMPI_Comm_rank(MPI_Comm comm, int* rank);

namespace troupe::api {
namespace {

void agree_for_fortran(const MPI_Comm* comm, int* flag, int* ierror) {
  const int code = MPIX_Comm_agree(*comm, flag);
  if (ierror != nullptr) *ierror = code;
}

/// No library can bring back a value that the program has never stored.
void agree_for_mpi_f08(const MPI_Comm* comm, int* flag, int* ierror) {
  static std::atomic_flag has_warned;
  int rank = MPI_UNDEFINED;
  if (!has_warned.test_and_set() && PMPI_Comm_rank(*comm, &rank) == MPI_SUCCESS && rank == 0) {
    fmt::print(stderr,
               "troupe: MPICH's mpi_f08 declares the flag of MPIX_Comm_agree INTENT(OUT), so an optimising "
               "compiler may drop its value. Declare the flag VOLATILE, or build with Troupe's mpifort.\n");
  }
  agree_for_fortran(comm, flag, ierror);
}

bool redirect(void* procedure, decltype(agree_for_fortran)* target) {
  // endbr64, and a jump to the address that follows it.
  constexpr unsigned char jump[] = {0xf3, 0x0f, 0x1e, 0xfa, 0xff, 0x25, 0, 0, 0, 0};
  auto* const start = static_cast<char*>(procedure);
  char* const page = start - reinterpret_cast<std::uintptr_t>(start) % ::sysconf(_SC_PAGESIZE);
  const std::size_t size = start + sizeof jump + sizeof target - page;
  if (::mprotect(page, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return false;
  std::memcpy(start, jump, sizeof jump);
  std::memcpy(start + sizeof jump, &target, sizeof target);
  return ::mprotect(page, size, PROT_READ | PROT_EXEC) == 0;
}

/// Null if it is not loaded.
const char* fortran_library() {
  const char* path = nullptr;
  ::dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* result) {
        std::string_view name = object->dlpi_name;
        name.remove_prefix(name.rfind('/') + 1);
        if (!name.starts_with("libmpifort.so") && !name.starts_with("libmpichfort.so")) return 0;
        *static_cast<const char**>(result) = object->dlpi_name;
        return 1;
      },
      &path);
  return path;
}

[[gnu::constructor]] void replace_fortran_agree() {
  const char* const path = fortran_library();
  void* const library = path != nullptr ? ::dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (library == nullptr) return;
  for (const char* name : {"mpix_comm_agree_", "pmpix_comm_agree_", "mpix_comm_agree_f08_",
                           "pmpix_comm_agree_f08_", "pmpixr_comm_agree_f08_"}) {
    void* const procedure = ::dlsym(library, name);
    const bool is_f08 = std::string_view(name).ends_with("_f08_");
    if (procedure == nullptr || redirect(procedure, is_f08 ? agree_for_mpi_f08 : agree_for_fortran)) continue;
    fmt::print(stderr, "troupe: cannot replace MPIX_Comm_agree in {}, which ignores its flag: {}\n", path,
               std::strerror(errno));
    break;
  }
  ::dlclose(library);
}

}  // namespace
}  // namespace troupe::api

#endif
