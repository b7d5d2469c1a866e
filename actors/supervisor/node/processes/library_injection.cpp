#include "actors/supervisor/node/processes/library_injection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "model/library_names.hpp"
#include "model/settings.hpp"
#include "os/host.hpp"
#include "os/process/linkage.hpp"
#include "os/text.hpp"

namespace troupe::supervisor {
namespace {

/// It holds Troupe's libraries under the names that other MPIs give theirs, and nothing else that is sought.
const std::string& library_folder() {
  static const std::string folder = os::installation_prefix() + "/lib/troupe";
  return folder;
}

void put_first(std::string& list, const std::string& item, char separator = ':') {
  if (!list.starts_with(item)) list = list.empty() ? item : item + separator + list;
}

void put_last(std::string& list, const std::string& item) {
  if (!list.ends_with(item)) list += (list.empty() ? "" : ":") + item;
}

std::string chosen_abi(const variables& all) {
  const setting_definition& abi = definition_of(setting::abi);
  const auto given = all.find(abi.variable());
  return abi.spell(given == all.end() || given->second.empty() ? abi.initial
                                                               : abi.parse(given->second, given->first));
}

/// Its functions then win over those of any library, whatever that is called.
void preload(variables& all, std::initializer_list<std::string> abis) {
  // A space would end the path, so then the library path has to find it.
  const std::string folder = library_folder().find(' ') != std::string::npos ? "" : library_folder() + '/';
  std::vector<std::string> files;
  for (const std::string& abi : abis) files.push_back(folder + abi + "-abi.so");
  // Last, so that a preloaded profiler still sees the calls.
  put_last(all["LD_PRELOAD"], os::join(files, ":"));
  // AddressSanitizer refuses to come after any library, in case that has a malloc. Troupe's has none.
  put_first(all["ASAN_OPTIONS"], "verify_asan_link_order=0");
}

void redirect(variables& all) {
  put_first(all["LD_AUDIT"], library_folder() + "/redirector.so");
  // With an auditor, glibc lays out thread-local storage before it knows what the libraries need. This makes
  // room for allocators such as jemalloc.
  put_first(all["GLIBC_TUNABLES"], "glibc.rtld.optional_static_tls=6144");
  // It also fails to free its own memory at exit, if valgrind asks it to, which would be reported as errors.
  put_first(all["VALGRIND_OPTS"], "--run-libc-freeres=no", ' ');
}

/// Each rank of such a program would run alone, and succeed.
void refuse_static_mpi(const std::string& file) {
  // Texts that only the insides of MPICH and Open MPI have. They are joined here, lest Troupe's programs have
  // them.
  const std::vector<std::string> signs{os::join({"MPIR", "PARAM_ASYNC_PROGRESS"}, "_"),
                                       os::join({"ompi", "mpi_init: "}, "_")};
  if (os::has_constant(file, signs))
    throw std::runtime_error(
        fmt::format("{} has another MPI linked into it statically, so its ranks cannot find each other. "
                    "Rebuild it with Troupe's mpicc, or against that MPI's shared library",
                    os::printable(file)));
}

}  // namespace

void inject_library(variables& all, const std::string& file) {
  put_first(all["LD_LIBRARY_PATH"], library_folder());
  put_last(all["PYTHONPATH"], library_folder() + "/python");
  const std::string abi = chosen_abi(all);
  if (abi == "openmpi") return preload(all, {abi, "openmpi-fortran"});
  if (abi != "auto") return preload(all, {abi});

  const os::linkage program = os::linkage_of(file);
  const auto needs = [&](mpi_family family) {
    return std::ranges::any_of(program.libraries, [&](const std::string& name) {
      return family_of_library(name.c_str()) == family;
    });
  };
  if (needs(mpi_family::unsupported))
    throw std::runtime_error(fmt::format("{} {}", os::printable(file), unsupported_advice));
  // Any of its libraries may have an RPATH that leads to Open MPI's library for Fortran.
  if (needs(mpi_family::openmpi) || needs(mpi_family::openmpi_fortran)) return redirect(all);
  const bool needs_mpi = needs(mpi_family::standard) || needs(mpi_family::mpich);
  if (!needs_mpi && (!all.contains("TROUPE_SIZE") || all.at("TROUPE_SIZE") != "1")) refuse_static_mpi(file);
  if (!needs_mpi || program.has_rpath) redirect(all);
}

}  // namespace troupe::supervisor
