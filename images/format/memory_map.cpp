#include "images/format/memory_map.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <cinttypes>
#include <filesystem>

#include "os/io/stream.hpp"
#include "os/text.hpp"

namespace troupe::images {
namespace {

bool counts_pages(const std::string& smaps_line) {
  for (const std::string_view label : {"Rss:", "Swap:", "Shared_Hugetlb:", "Private_Hugetlb:"}) {
    if (smaps_line.starts_with(label)) return !smaps_line.ends_with(" 0 kB");
  }
  return false;
}

}  // namespace

std::vector<map_entry> read_memory_map(const std::string& path) {
  constexpr std::string_view flags_label = "VmFlags:";
  const os::descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::vector<map_entry> entries;
  for (const std::string& line : os::split(os::read_all(file.get()), "\n")) {
    if (line.starts_with(flags_label) && !entries.empty())
      entries.back().flags = line.substr(flags_label.size());
    if (counts_pages(line) && !entries.empty()) entries.back().has_pages = true;
    if (std::isupper(line[0]) != 0) continue;
    std::uint64_t start = 0, end = 0, offset = 0, inode = 0;
    unsigned major = 0, minor = 0;
    std::array<char, 4> rights{};
    int path_at = 0;
    if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %4c %" SCNx64 " %x:%x %" SCNu64 " %n", &start,
                    &end, rights.data(), &offset, &major, &minor, &inode, &path_at) != 7)
      throw std::runtime_error(path + " has a line of an unknown form");
    const int protection = (rights[0] == 'r' ? PROT_READ : 0) | (rights[1] == 'w' ? PROT_WRITE : 0) |
                           (rights[2] == 'x' ? PROT_EXEC : 0);
    entries.push_back({start,
                       end - start,
                       offset,
                       protection,
                       rights[3] == 's',
                       {makedev(major, minor), inode},
                       line.substr(path_at)});
  }
  std::erase_if(entries, [](const map_entry& entry) { return entry.path == "[vsyscall]"; });
  return entries;
}

bool is_deleted(const std::string& path) {
  return path.ends_with(" (deleted)") || std::filesystem::path(path).filename().native().starts_with(".nfs");
}

}  // namespace troupe::images
