// An auditor of the dynamic linker (see rtld-audit(7)), which mpiexec gives to ranks. Whenever one of them
// asks for an MPI, at its start or later and by whatever path, it gets Troupe's library of that ABI.
// It uses no C library: an auditor would get a second one, which takes time to load and upsets valgrind.
//
// LD_LIBRARY_PATH would not do, since it loses to the RPATH of packaged programs. LD_PRELOAD would have to
// choose the ABI before a script or a Python has shown which it needs, and would give the wrong one to
// whatever they start. An auditor limits static thread-local storage, so a program for which the library path
// is enough does not get it.
#include <fcntl.h>
#include <link.h>
#include <linux/limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "model/library_names.hpp"

namespace {

using troupe::after;

long system_call(long number, long first, const void* second = nullptr, long third = 0, long fourth = 0) {
#if defined(__x86_64__)
  asm volatile("mov %4, %%r10; syscall"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third), "r"(fourth)
               : "rcx", "r10", "r11", "memory");
  return number;
#else
  return ::syscall(number, first, second, third, fourth);
#endif
}

/// A string of fixed capacity. What does not fit is cut off.
class text {
public:
  text& append(const char* first, const char* last = nullptr) {
    while (first != last && *first != '\0' && size_ < PATH_MAX - 1) letters_[size_++] = *first++;
    letters_[size_] = '\0';
    return *this;
  }
  text& append(long number) {
    if (number >= 10) append(number / 10);
    const char digit = static_cast<char>('0' + number % 10);
    return append(&digit, &digit + 1);
  }
  void clear() { letters_[size_ = 0] = '\0'; }
  char* get() { return letters_; }
  [[nodiscard]] long size() const { return size_; }

private:
  char letters_[PATH_MAX]{};
  long size_ = 0;
};

constinit text folder, answer;
/// Of the two that have a libmpi.so, the one that was last given.
auto latest = troupe::mpi_family::none;
const char* program = "the program";
/// Whether TROUPE_SUPERVISOR is set. A rank unsets it when it joins its job, so that its own children may use
/// any MPI.
bool is_to_join = false;

/// Troupe's libraries are in the folder of this one, whose path is in `auditors` (LD_AUDIT).
void find_libraries(const char* auditors) {
  for (const char *entry = auditors, *next = auditors; *next != '\0'; ++next) {
    if (*next == ':') entry = next + 1;
    if (after(next, "/" FILE_NAME) == nullptr) continue;
    folder.append(entry, next);
    return;
  }
}

[[gnu::constructor]] void read_environment(int count, char** arguments, char** environment) {
  if (count > 0) program = arguments[0];
  for (; *environment != nullptr; ++environment) {
    if (const char* auditors = after(*environment, "LD_AUDIT=")) find_libraries(auditors);
    is_to_join |= after(*environment, "TROUPE_SUPERVISOR=") != nullptr;
  }
}

/// Ends a program that asks for an MPI that Troupe lacks. Otherwise each of its processes would run as a
/// singleton.
void refuse(const char* library) {
  answer.clear();
  answer.append("troupe: ").append(program).append(" asks for ").append(library).append(", so it ");
  answer.append(troupe::unsupported_advice).append("\n");
  system_call(SYS_write, STDERR_FILENO, answer.get(), answer.size());
  system_call(SYS_exit_group, 126);
}

/// A process must not get two MPIs. So libmpi.so is the one that it has, or else the one that the link leads
/// to, which is what the libraries that it loads later were built against.
troupe::mpi_family family_of_unnamed(const char* path) {
  using enum troupe::mpi_family;
  if (latest != none) return latest;
  const long file = system_call(SYS_openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
  if (file < 0) return mpich;
  static char target[PATH_MAX];
  answer.clear();
  answer.append("/proc/self/fd/").append(file);
  const long length =
      system_call(SYS_readlinkat, AT_FDCWD, answer.get(), reinterpret_cast<long>(target), PATH_MAX - 1);
  system_call(SYS_close, file);
  target[length > 0 ? length : 0] = '\0';
  return troupe::family_of_library(target) == openmpi ? openmpi : mpich;
}

char* own_library(const char* name) {
  answer.clear();
  return answer.append(folder.get()).append(name).get();
}

}  // namespace

[[gnu::visibility("default")]] unsigned la_version(unsigned /*version*/) { return 1; }

[[gnu::visibility("default")]] char* la_objsearch(const char* name, uintptr_t* /*cookie*/, unsigned flag) {
  using enum troupe::mpi_family;
  auto family = flag == LA_SER_ORIG && folder.size() > 0 ? troupe::family_of_library(name) : none;
  if (family == unnamed) family = family_of_unnamed(name);
  if (family == mpich || family == openmpi) latest = family;
  if (family == standard) return own_library("/libmpi_abi.so.1");
  if (family == mpich) return own_library("/libmpi.so.12");
  if (family == openmpi) return own_library("/libmpi.so.40");
  if (family == openmpi_fortran) return own_library("/libmpi_mpifh.so.40");
  if (family == unsupported && is_to_join) refuse(name);
  return const_cast<char*>(name);
}
