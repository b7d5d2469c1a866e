#include "actors/spawner/launch/bootstrap_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>

#include "os/host.hpp"
#include "os/io/stream.hpp"
#include "os/system_error.hpp"

namespace troupe::spawner {
namespace {

std::string shared_directory() {
  for (const char* variable : {"HOME", "PBS_O_WORKDIR"}) {
    if (const auto directory = os::variable(variable); directory && ::access(directory->c_str(), W_OK) == 0)
      return *directory;
  }
  return std::filesystem::current_path();
}

}  // namespace

bootstrap_file::bootstrap_file()
    : path_(fmt::format("{}/.troupe-start-{:016x}", shared_directory(), os::random_number())) {}

bootstrap_file::~bootstrap_file() { ::unlink(path_.c_str()); }

void bootstrap_file::write(std::string_view content) const {
  const os::descriptor file(os::checked(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                                        "cannot write " + path_));
  if (const int cause = os::write_all(file.get(), content)) os::throw_error(cause, "cannot write " + path_);
}

std::string bootstrap_file::take(const std::string& path) {
  if (!std::filesystem::path(path).filename().string().starts_with(".troupe-start-"))
    throw std::runtime_error("this program is for mpiexec to start");
  const os::descriptor file(
      os::checked(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC),
                  fmt::format("cannot read {}, whose directory all hosts must share", path)));
  // Whoever can write to the directory could have put another in its place.
  if (struct stat status{}; ::fstat(file.get(), &status) != 0 || status.st_uid != ::geteuid())
    throw std::runtime_error(path + " belongs to another user");
  std::string content = os::read_all(file.get());
  ::unlink(path.c_str());
  return content;
}

}  // namespace troupe::spawner
