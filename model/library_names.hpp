// The files by which programs ask for an MPI. This calls no library, so that tools/redirector.cpp can use it.
#pragma once

namespace troupe {

/// `unnamed` is `libmpi.so`, with no version. `unsupported` is an Open MPI before 3, or after 5.
enum class mpi_family : unsigned char {
  none,
  standard,
  mpich,
  openmpi,
  openmpi_fortran,
  unnamed,
  unsupported
};

/// What follows `prefix` in `text`, or null if `text` starts otherwise.
inline const char* after(const char* text, const char* prefix) {
  for (; *prefix != '\0'; ++text, ++prefix) {
    if (*text != *prefix) return nullptr;
  }
  return text;
}

inline mpi_family family_of_library(const char* path) {
  const char* name = path;
  for (; *path != '\0'; ++path) {
    if (*path == '/') name = path + 1;
  }
  const auto is = [name](const char* stem, const char* version) {
    const char* rest = after(name, stem);
    // A name without a version comes from a program that opens the library at run time, and then asks for its
    // ABI.
    if (rest == nullptr || *rest == '\0') return rest != nullptr;
    rest = after(rest, version);
    return rest != nullptr && (*rest == '\0' || *rest == '.');
  };
  if (const char* rest = after(name, "libmpi.so"); rest != nullptr && *rest == '\0')
    return mpi_family::unnamed;
  if (is("libmpi_abi.so", ".1")) return mpi_family::standard;
  if (is("libmpi.so", ".12") || is("libmpich.so", ".12")) return mpi_family::mpich;
  if (is("libmpi.so", ".40")) return mpi_family::openmpi;
  if (is("libmpi_mpifh.so", ".40")) return mpi_family::openmpi_fortran;
  return is("libmpi.so", ".20") || is("libmpi.so", ".80") ? mpi_family::unsupported : mpi_family::none;
}

inline constexpr const char* unsupported_advice =
    "was built against a version of Open MPI whose ABI Troupe does not have: build it with Troupe's mpicc, "
    "or "
    "install a build for Open MPI 4 or 5, or for MPICH";

}  // namespace troupe
