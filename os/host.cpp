#include "os/host.hpp"

#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "os/system_error.hpp"
#include "os/text.hpp"

namespace troupe::os {

namespace fs = std::filesystem;

std::string host_name() {
  utsname names{};
  checked(::uname(&names), "cannot read the host's name");
  return names.nodename;
}

std::string installation_prefix() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

std::vector<std::string> environment() {
  std::vector<std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) all.emplace_back(*entry);
  return all;
}

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<std::string> find_program(const std::string& name, std::string_view path,
                                        const std::string& directory) {
  std::error_code ignored;
  const fs::path base = fs::absolute(directory, ignored);
  if (name.find('/') != std::string::npos) {
    if (!fs::exists(base / name, ignored)) return std::nullopt;
    return name;
  }
  for (const auto& folder : split(path, ":")) {
    const fs::path candidate = base / folder / name;
    if (::access(candidate.c_str(), X_OK) == 0 && fs::is_regular_file(candidate, ignored)) return candidate;
  }
  return std::nullopt;
}

std::uint64_t random_number() {
  std::uint64_t number = 0;
  checked(::getrandom(&number, sizeof number, 0), "cannot get random bytes");
  return number;
}

}  // namespace troupe::os
