#include "actors/supervisor/node/checkpoints/image_store.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "os/host.hpp"
#include "os/system_error.hpp"

namespace troupe::supervisor {

std::string image_name::file_name() const {
  return fmt::format("{}-{:016x}.image", checkpoint, static_cast<std::uint64_t>(original));
}

os::descriptor create_nameless_file() {
  const std::string folder = os::variable("TMPDIR").value_or("/var/tmp");
  const std::string problem = fmt::format("cannot make a file in {} (TMPDIR)", folder);
  const int nameless = ::open(folder.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (nameless >= 0 || errno != EOPNOTSUPP) return os::descriptor(os::checked(nameless, problem));
  // Only where there is no other way, as on NFS: a kill between these calls leaves an empty file.
  std::string path = folder + "/troupe-XXXXXX";
  os::descriptor file(os::checked(::mkostemp(path.data(), O_CLOEXEC), problem));
  ::unlink(path.c_str());
  return file;
}

os::descriptor image_store::create(const image_name& name) const {
  if (!is_durable()) return create_nameless_file();
  const std::string path = directory_ + '/' + name.file_name();
  ::unlink(path.c_str());
  return os::descriptor(
      os::checked(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR),
                  fmt::format("cannot create {}", path)));
}

void image_store::add(const image_name& name, os::descriptor file) {
  if (is_durable()) {
    os::checked(::fdatasync(file.get()), "cannot be written");
    return;
  }
  const std::lock_guard guard(lock_);
  nameless_.try_emplace(name, std::move(file));
}

os::descriptor image_store::open(const image_name& name) {
  if (is_durable()) {
    const std::string path = directory_ + '/' + name.file_name();
    return os::descriptor(os::checked(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "cannot open " + path));
  }
  const std::lock_guard guard(lock_);
  const auto found = nameless_.find(name);
  return os::descriptor(
      os::checked(::fcntl(found == nameless_.end() ? -1 : found->second.get(), F_DUPFD_CLOEXEC, 3),
                  "cannot open an image"));
}

void image_store::keep_only(protocol::attempt_number checkpoint, protocol::attempt_number latest_attempt) {
  // Freeing a large file takes a while, so it is done after the lock is released.
  std::vector<os::descriptor> dropped;
  const std::lock_guard guard(lock_);
  for (auto next = nameless_.begin(); next != nameless_.end() && next->first.checkpoint <= latest_attempt;) {
    const auto entry = next++;
    if (entry->first.checkpoint != checkpoint)
      dropped.push_back(std::move(nameless_.extract(entry).mapped()));
  }
}

}  // namespace troupe::supervisor
