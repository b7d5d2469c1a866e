#include "os/process/linkage.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <optional>
#include <span>

#include "os/io/descriptor.hpp"
#include "os/kernel_constants.hpp"
#include "os/memory/memory_file.hpp"
#include "os/text.hpp"

namespace troupe::os {
namespace {

using segment_header = ElfW(Phdr);
using dynamic_entry = ElfW(Dyn);

/// Reads up to `count` records. It stops at the end of the file, and at a limit that no real program comes
/// near.
template <class Record>
std::vector<Record> read_records(const descriptor& file, std::uint64_t offset, std::size_t count) {
  std::vector<Record> records(std::min<std::size_t>(count, 4096));
  const ssize_t bytes =
      ::pread(file.get(), records.data(), records.size() * sizeof(Record), static_cast<off_t>(offset));
  records.resize(std::max<ssize_t>(bytes, 0) / sizeof(Record));
  return records;
}

std::vector<segment_header> read_segments(const descriptor& file) {
  const auto header = read_records<ElfW(Ehdr)>(file, 0, 1);
  if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0 ||
      header[0].e_phentsize != sizeof(segment_header)) {
    return {};
  }
  return read_records<segment_header>(file, header[0].e_phoff, header[0].e_phnum);
}

std::optional<ElfW(Shdr)> find_section(const descriptor& file, std::string_view name) {
  const auto header = read_records<ElfW(Ehdr)>(file, 0, 1);
  if (read_segments(file).empty()) return std::nullopt;
  const auto sections = read_records<ElfW(Shdr)>(file, header[0].e_shoff, header[0].e_shnum);
  if (header[0].e_shstrndx >= sections.size()) return std::nullopt;
  for (const auto& section : sections) {
    const auto found =
        read_records<char>(file, sections[header[0].e_shstrndx].sh_offset + section.sh_name, name.size() + 1);
    if (found.size() > name.size() && found.back() == '\0' && found.data() == name) return section;
  }
  return std::nullopt;
}

}  // namespace

bool has_constant(const std::string& path, const std::vector<std::string>& texts) {
  const descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const auto constants = find_section(file, ".rodata");
  constexpr std::size_t step = 64 << 10, overlap = 256;
  std::string piece;
  for (std::uint64_t done = 0; constants && done < constants->sh_size; done += step) {
    piece.resize(std::min<std::uint64_t>(step + overlap, constants->sh_size - done));
    if (::pread(file.get(), piece.data(), piece.size(), static_cast<off_t>(constants->sh_offset + done)) <= 0)
      break;
    const auto holds = [&](const std::string& text) {
      return ::memmem(piece.data(), piece.size(), text.data(), text.size()) != nullptr;
    };
    if (std::ranges::any_of(texts, holds)) return true;
  }
  return false;
}

linkage linkage_of(const std::string& path) {
  // Opening a pipe would wait for its writer.
  const descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const auto segments = read_segments(file);
  const auto dynamic = std::ranges::find(segments, std::uint32_t{PT_DYNAMIC}, &segment_header::p_type);
  if (dynamic == segments.end()) return {};
  const auto entries =
      read_records<dynamic_entry>(file, dynamic->p_offset, dynamic->p_filesz / sizeof(dynamic_entry));
  const auto entry = [&](int tag) { return std::ranges::find(entries, tag, &dynamic_entry::d_tag); };
  if (entry(DT_STRTAB) == entries.end()) return {};
  const std::uint64_t names = entry(DT_STRTAB)->d_un.d_ptr;
  const auto holder = std::ranges::find_if(segments, [&](const segment_header& each) {
    return each.p_type == PT_LOAD && names - each.p_vaddr < each.p_filesz;
  });
  if (holder == segments.end()) return {};

  linkage found{.has_rpath = entry(DT_RPATH) != entries.end() && entry(DT_RUNPATH) == entries.end()};
  for (const dynamic_entry& each : entries) {
    if (each.d_tag != DT_NEEDED) continue;
    const auto name =
        read_records<char>(file, holder->p_offset + names - holder->p_vaddr + each.d_un.d_val, NAME_MAX);
    found.libraries.emplace_back(name.begin(), std::ranges::find(name, '\0'));
  }
  return found;
}

bool program_imports(const std::vector<std::string>& lower_case_parts) {
  const descriptor file(::open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
  const auto section = find_section(file, ".dynstr");
  if (!section) return false;
  std::string names(section->sh_size, '\0');
  if (::pread(file.get(), names.data(), names.size(), static_cast<off_t>(section->sh_offset)) < 0)
    return false;
  names = lower_case(names);
  return std::ranges::any_of(lower_case_parts,
                             [&](const std::string& part) { return names.find(part) != std::string::npos; });
}

void map_own_code() {
  const auto visit = [](dl_phdr_info* object, std::size_t /*size*/, void* code) {
    const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
    const auto holds_code = [&](const segment_header& each) {
      return reinterpret_cast<std::uintptr_t>(code) - object->dlpi_addr - each.p_vaddr < each.p_memsz;
    };
    if (std::ranges::none_of(segments, holds_code)) return 0;
    for (const segment_header& each : segments) {
      if (each.p_type != PT_LOAD || (each.p_flags & PF_W) != 0 || each.p_offset == 0) continue;
      const std::size_t slack = each.p_vaddr % page_size();
      ::madvise(reinterpret_cast<void*>(object->dlpi_addr + each.p_vaddr - slack), each.p_memsz + slack,
                MADV_POPULATE_READ);
    }
    return 1;
  };
  ::dl_iterate_phdr(visit, reinterpret_cast<void*>(&map_own_code));
}

}  // namespace troupe::os
