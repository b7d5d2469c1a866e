#include "actors/supervisor/job/checkpoints/undo_log.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cinttypes>
#include <filesystem>
#include <set>

#include "actors/supervisor/node/checkpoints/image_store.hpp"
#include "images/format/image_file.hpp"
#include "os/system_error.hpp"
#include "protocol/wire/codec.hpp"

namespace troupe::supervisor {
namespace {

struct log_entry_header {
  /// The size stands twice, so that damage to it is not taken for a torn end.
  std::uint32_t size, inverted_size;
  std::uint64_t checksum;
};

using log_entry = std::pair<std::string, std::vector<protocol::file_record>>;

log_entry_header read_entry_header(int file, std::uint64_t offset) {
  log_entry_header header{};
  images::read_at(file, offset, {reinterpret_cast<char*>(&header), sizeof header});
  if (header.size != ~header.inverted_size) throw std::runtime_error("is damaged");
  return header;
}

/// Nothing if its checksum is wrong.
std::optional<log_entry> read_entry(int file, std::uint64_t offset) {
  const log_entry_header header = read_entry_header(file, offset);
  std::string bytes(header.size, '\0');
  images::read_at(file, offset + sizeof header, bytes);
  if (images::hash_of(bytes) != header.checksum) return std::nullopt;
  return protocol::decode<log_entry>(bytes);
}

log_entry read_sound_entry(int file, std::uint64_t offset) {
  auto entry = read_entry(file, offset);
  if (!entry) throw std::runtime_error("is damaged");
  return std::move(*entry);
}

/// What the log says of one path.
struct path_summary {
  /// The size that each host first saw. The least is at most the checkpoint's, and whoever made the file
  /// shorter than that has saved the rest.
  std::map<std::string, std::uint64_t> first_sizes;
  std::map<std::uint64_t, std::uint64_t, std::greater<>> saved;  ///< start and end, the last first
  std::map<std::string, std::string> disks;                      ///< by host
  /// By epoch, since after a rollback the same ranks may be on other hosts.
  std::map<protocol::attempt_number, std::set<std::string>> local_disks;

  void add(protocol::attempt_number epoch, const std::string& host, const protocol::file_record& record) {
    disks.try_emplace(host, record.disk);
    if (!record.disk.empty()) local_disks[epoch].insert(record.disk);
    if (const auto* old = std::get_if<protocol::old::bytes>(&record.was)) {
      saved[old->offset] = std::max(saved[old->offset], old->offset + old->content.size());
    } else {
      const auto* file = std::get_if<protocol::old::regular_file>(&record.was);
      first_sizes.try_emplace(host, file != nullptr ? file->size : 0);
    }
  }

  [[nodiscard]] bool is_on_several_disks() const {
    return std::ranges::any_of(local_disks, [](const auto& epoch) { return epoch.second.size() > 1; });
  }

  [[nodiscard]] std::uint64_t required_size() const {
    std::uint64_t size = UINT64_MAX;
    for (const auto& [host, first] : first_sizes) size = std::min(size, first);
    for (const auto& [start, end] : saved) {
      if (start < size && end >= size) size = start;
    }
    return size;
  }
};

}  // namespace

undo_log::undo_log(std::string directory, protocol::attempt_number first_epoch, std::uint32_t takeovers)
    : directory_(std::move(directory)), first_epoch_(first_epoch), takeovers_(takeovers) {
  if (directory_.empty()) return;
  for (const auto& entry : std::filesystem::directory_iterator(directory_)) {
    file_key key;
    if (std::sscanf(entry.path().filename().c_str(), "%" SCNu64 ".%" SCNu32, &key.epoch, &key.takeovers) <
            1 ||
        entry.path() != path_of(key) || key.epoch < first_epoch)
      continue;
    epoch_file& log = files_[key];
    log.file =
        os::descriptor(os::checked(::open(entry.path().c_str(), O_RDWR | O_CLOEXEC), "cannot be opened"));
    find_entries(log);
  }
}

std::string undo_log::path_of(file_key key) const {
  return fmt::format("{}/{}{}.undo", directory_, key.epoch,
                     key.takeovers == 0 ? "" : fmt::format(".{}", key.takeovers));
}

// Only the last entry can be torn. It was never answered, so its change was not made.
void undo_log::find_entries(epoch_file& log) {
  const std::uint64_t end = ::lseek(log.file.get(), 0, SEEK_END);
  while (end - log.size >= sizeof(log_entry_header)) {
    const std::uint64_t size = read_entry_header(log.file.get(), log.size).size;
    const std::uint64_t left = end - log.size - sizeof(log_entry_header);
    if (size > left || (size == left && !read_entry(log.file.get(), log.size))) break;
    log.entries.push_back(std::exchange(log.size, log.size + sizeof(log_entry_header) + size));
  }
}

void undo_log::append(const std::string& host, const protocol::files_changing& changes) {
  if (changes.epoch < first_epoch_) return;
  const file_key key{changes.epoch, takeovers_};
  epoch_file& log = files_[key];
  if (!log.file && directory_.empty()) log.file = create_nameless_file();
  if (!log.file) {
    log.file = os::descriptor(
        os::checked(::open(path_of(key).c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR),
                    "cannot be created"));
    ::fsync(os::descriptor(::open(directory_.c_str(), O_RDONLY | O_CLOEXEC)).get());
  }
  std::string bytes = protocol::encode(log_entry{host, changes.records}).bytes;
  const log_entry_header header{static_cast<std::uint32_t>(bytes.size()),
                                ~static_cast<std::uint32_t>(bytes.size()), images::hash_of(bytes)};
  bytes.insert(0, reinterpret_cast<const char*>(&header), sizeof header);
  images::write_at(log.file.get(), log.size, bytes);
  if (!directory_.empty()) os::checked(::fdatasync(log.file.get()), "cannot be written");
  log.entries.push_back(std::exchange(log.size, log.size + bytes.size()));
}

void undo_log::drop_before(protocol::attempt_number epoch) {
  first_epoch_ = epoch;
  const auto kept = files_.lower_bound({epoch, 0});
  for (auto next = files_.begin(); !directory_.empty() && next != kept; ++next)
    ::unlink(path_of(next->first).c_str());
  files_.erase(files_.begin(), kept);
}

void undo_log::begin_undo() {
  not_undone_.clear();
  first_entries_.clear();

  for (const auto& [key, log] : files_) {
    for (const std::uint64_t offset : log.entries) not_undone_.push_back({key.epoch, log.file.get(), offset});
  }
  std::map<std::string, path_summary> paths;
  std::map<std::string, undo_step> checks;
  for (std::size_t index = 0; index < not_undone_.size(); ++index) {
    const entry_place& place = not_undone_[index];
    auto [host, records] = read_sound_entry(place.file, place.offset);
    for (const protocol::file_record& record : records) {
      // Its host refuses it, and so before any file is touched.
      if (std::holds_alternative<protocol::old::unknown>(record.was)) checks[host].records = {record};
      paths[record.path].add(place.epoch, host, record);
      first_entries_.try_emplace(record.path, index);
    }
  }
  for (const auto& [path, summary] : paths) {
    const std::uint64_t size = summary.required_size();
    for (const auto& [host, first] : summary.first_sizes) {
      if (size > 0 || summary.is_on_several_disks())
        checks[host].required.push_back({path, size, summary.disks.at(host)});
    }
  }
  checks_.clear();
  for (auto& [host, check] : checks)
    checks_.push_back({host, std::move(check.required), std::move(check.records)});
}

std::optional<undo_step> undo_log::next_undo_step() {
  std::optional<undo_step> next;
  if (!checks_.empty()) {
    next = std::move(checks_.back());
    checks_.pop_back();
  } else if (!not_undone_.empty()) {
    auto [host, records] = read_sound_entry(not_undone_.back().file, not_undone_.back().offset);
    not_undone_.pop_back();
    next = {std::move(host), {}, std::move(records)};
    add_parents(*next);
  }
  return next;
}

// A host knows only of the parents that it has changed itself. Another host may have made a symbolic link of
// one since, or an earlier undo may have, and the records would then reach other files through it. The
// parent's own first record is applied later, and gives it its final state.
void undo_log::add_parents(undo_step& step) const {
  std::map<std::string, std::string, std::greater<>> inner_first;
  for (const protocol::file_record& record : step.records) {
    if (std::holds_alternative<protocol::old::unknown>(record.was)) continue;
    for (auto parent = std::filesystem::path(record.path).parent_path(); parent.has_relative_path();
         parent = parent.parent_path()) {
      if (!inner_first.try_emplace(parent, record.disk).second) break;
    }
  }
  for (const auto& [path, disk] : inner_first) {
    const auto first = first_entries_.find(path);
    if (first != first_entries_.end() && first->second < not_undone_.size())
      step.records.push_back({path, disk, protocol::old::parent{}});
  }
}

}  // namespace troupe::supervisor
