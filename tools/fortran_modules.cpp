#include "tools/fortran_modules.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "os/host.hpp"
#include "os/io/descriptor.hpp"
#include "os/system_error.hpp"
#include "os/text.hpp"

namespace troupe::tools {
namespace {

namespace fs = std::filesystem;

/// Empty if there is no such file.
std::string text_of(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

/// What a shell command prints. `failure` says what it means if the command fails.
std::string output_of(const std::string& command, const std::string& failure) {
  FILE* const pipe = ::popen(("exec </dev/null 2>&1; export LC_ALL=C; " + command).c_str(), "r");
  if (pipe == nullptr) os::throw_error(errno, failure);
  std::string output;
  for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
  if (::pclose(pipe) != 0) throw std::runtime_error(fmt::format("{}\n{}", failure, output));
  return output;
}

/// The user's cache or, where that cannot be written, a temporary folder that only the user can write.
fs::path cache_folder() {
  fs::path cache = os::variable("XDG_CACHE_HOME").value_or("");
  if (!cache.is_absolute()) cache = fs::path(os::variable("HOME").value_or("")) / ".cache";
  cache /= "troupe/fortran";
  std::error_code unwritable;
  if (cache.is_absolute()) {
    fs::create_directories(cache, unwritable);
    if (::access(cache.c_str(), W_OK) == 0) return cache;
  }
  cache = fs::absolute(fs::temp_directory_path()) / fmt::format("troupe-fortran-{}", ::geteuid());
  ::mkdir(cache.c_str(), S_IRWXU);
  struct stat status {};
  os::checked(::lstat(cache.c_str(), &status), "cannot make " + cache.string());
  if (!S_ISDIR(status.st_mode) || status.st_uid != ::geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    throw std::runtime_error(cache.string() + " is not yours alone (set XDG_CACHE_HOME to a folder that is)");
  return cache;
}

/// The folder appears whole, by a rename. The lock only saves work, so a file system may lack locks.
void compile_modules(const std::string& compiler, const fs::path& source, const fs::path& folder) {
  const os::descriptor lock(::open(folder.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  ::flock(lock.get(), LOCK_EX);
  if (fs::exists(folder)) return;
  std::string draft = folder.string() + ".XXXXXX";
  if (::mkdtemp(draft.data()) == nullptr) os::throw_error(errno, "cannot make " + draft);
  try {
    output_of(fmt::format("cd {} && {} -w -fPIC -c {} && ar rcs libtroupe_modules.a modules.o",
                          os::shell_quote(draft), compiler, os::shell_quote(source.string())),
              "the compiler rejects Troupe's modules:");
    fs::rename(draft, folder);
  } catch (...) {
    fs::remove_all(draft);
    if (!fs::exists(folder)) throw;
  }
}

}  // namespace

fortran_setup set_up_fortran(const std::vector<std::string>& compiler) {
  std::vector<std::string> quoted;
  for (const std::string& word : compiler) {
    // It will run in another folder.
    const bool is_path = quoted.empty() && word.find('/') != std::string::npos;
    quoted.push_back(os::shell_quote(is_path ? fs::absolute(word).string() : word));
  }
  const std::string command = os::join(quoted);
  const std::string missing =
      fmt::format("cannot run {} (set TROUPE_FC to the compiler to use):", compiler[0]);
  const std::string version = output_of(command + " --version", missing);

  fortran_setup setup;
  // mpif.h has no interfaces, and from version 10 on gfortran refuses buffers of two types in one file.
  if (version.starts_with("GNU Fortran") &&
      std::atoi(output_of(command + " -dumpversion", missing).c_str()) >= 10)
    setup.flags = {"-fallow-argument-mismatch"};

  const fs::path installed = os::installation_prefix() + "/lib/troupe/fortran";
  setup.modules = installed / "modules";
  if (text_of(installed / "modules/compiler") == version) return setup;
  const fs::path source = installed / "modules.f90";
  setup.modules =
      cache_folder() / fmt::format("{:016x}", std::hash<std::string>{}(command + version + text_of(source)));
  if (!fs::exists(setup.modules)) compile_modules(command, source, setup.modules);
  return setup;
}

}  // namespace troupe::tools
