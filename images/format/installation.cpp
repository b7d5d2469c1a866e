#include "images/format/installation.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "images/format/image_file.hpp"
#include "os/host.hpp"
#include "os/system_error.hpp"

namespace troupe::images {
namespace {

std::vector<std::string> library_names() {
  std::vector<std::string> names;
  // The installation may have been removed under a running job.
  std::error_code gone;
  for (const std::filesystem::path folder : {"lib/troupe", "lib/troupe/bundled"}) {
    for (const auto& entry : std::filesystem::directory_iterator(os::installation_prefix() / folder, gone)) {
      if (entry.is_regular_file(gone) && !entry.path().filename().native().starts_with('.'))
        names.push_back(folder / entry.path().filename());
    }
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace

std::vector<std::string> installed_files() {
  std::vector<std::string> names = library_names();
  for (const std::string name :
       {"bin/mpiexec", "bin/troupe", "libexec/troupe-node", "libexec/troupe-root", "libexec/troupe-restore",
        "libexec/troupe-stacks", "lib/troupe/python/troupe.py"}) {
    if (std::filesystem::exists(os::installation_prefix() + '/' + name)) names.push_back(name);
  }
  return names;
}

installed_libraries::installed_libraries() {
  std::error_code gone;
  for (const std::string& name : library_names())
    by_real_path_.try_emplace(std::filesystem::canonical(os::installation_prefix() + '/' + name, gone),
                              library{name});
}

void installed_libraries::identify(backing::file& mapped) {
  const auto found = by_real_path_.find(mapped.path);
  if (found == by_real_path_.end()) return;
  library& own = found->second;
  if (own.hash == 0) own.hash = hash_of(content_of(mapped.path));
  mapped.path = own.name;
  mapped.installed_hash = own.hash;
}

os::descriptor open_mapped_file(const backing::file& wanted) {
  const bool is_installed = !wanted.path.starts_with('/');
  const std::string path = is_installed ? os::installation_prefix() + '/' + wanted.path : wanted.path;
  os::descriptor file(os::checked(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "cannot open " + path));
  struct stat status {};
  ::fstat(file.get(), &status);
  if (is_installed ? hash_of(content_of(path)) != wanted.installed_hash : !wanted.is(status))
    throw std::runtime_error(fmt::format("{} has changed since the checkpoint", path));
  return file;
}

std::string content_of(const std::string& path) {
  const os::descriptor file(os::checked(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "cannot open " + path));
  std::string content(os::checked(::lseek(file.get(), 0, SEEK_END), "cannot read " + path), '\0');
  try {
    read_at(file.get(), 0, content);
  } catch (const std::system_error& problem) {
    os::throw_error(problem.code().value(), "cannot read " + path);
  }
  return content;
}

}  // namespace troupe::images
