#include "actors/supervisor/job/checkpoints/kept_installation.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "images/format/image_file.hpp"
#include "images/format/installation.hpp"
#include "os/host.hpp"
#include "os/io/stream.hpp"
#include "os/system_error.hpp"

namespace troupe::supervisor {
namespace {

void write_program(const std::string& path, const std::string& content) {
  const std::string doing = "cannot write " + path;
  const os::descriptor file(
      os::checked(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRWXU), doing));
  if (const int cause = os::write_all(file.get(), content); cause != 0) os::throw_error(cause, doing);
  os::checked(::fsync(file.get()), doing);
}

}  // namespace

kept_installation::file_list kept_installation::make() const {
  namespace fs = std::filesystem;
  remove();
  file_list files;
  std::set<fs::path> folders;
  std::map<std::uint64_t, fs::path> written;
  for (const std::string& name : images::installed_files()) {
    const fs::path path = fs::path(prefix_) / name;
    fs::path folder = fs::path(prefix_).parent_path();
    for (const fs::path& part : path.parent_path().lexically_relative(folder)) {
      if (::mkdir((folder /= part).c_str(), S_IRWXU) != 0 && errno != EEXIST)
        os::throw_errno("cannot make " + folder.native());
      folders.insert(folder);
    }
    const std::string content = images::content_of(os::installation_prefix() + '/' + name);
    const auto [first, is_new] = written.try_emplace(files[name] = images::hash_of(content), path);
    if (is_new) {
      write_program(path, content);
    } else {
      os::checked(::symlink(first->second.lexically_relative(folder).c_str(), path.c_str()),
                  "cannot make " + path.native());
    }
  }
  for (const fs::path& folder : folders)
    ::fsync(os::descriptor(::open(folder.c_str(), O_RDONLY | O_CLOEXEC)).get());
  return files;
}

bool kept_installation::is_needed(const file_list& files) const {
  return !is_running() && std::ranges::any_of(files, [](const auto& file) {
    const std::string own = os::installation_prefix() + '/' + file.first;
    return !std::filesystem::exists(own) || images::hash_of(images::content_of(own)) != file.second;
  });
}

void kept_installation::verify(const file_list& files) const {
  for (const auto& [name, hash] : files) {
    if (images::hash_of(images::content_of(prefix_ + '/' + name)) != hash)
      throw std::runtime_error(fmt::format("{}/{} is damaged", prefix_, name));
  }
}

bool kept_installation::is_running() const {
  std::error_code missing;
  return std::filesystem::equivalent(os::installation_prefix(), prefix_, missing);
}

void kept_installation::remove() const {
  // NFS keeps a program that is running, and so its folders, until it ends.
  std::error_code in_use;
  std::vector<std::filesystem::path> all{prefix_};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(prefix_, in_use))
    all.push_back(entry);
  std::ranges::reverse(all);
  for (const auto& path : all) std::filesystem::remove(path, in_use);
}

}  // namespace troupe::supervisor
