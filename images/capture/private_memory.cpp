// The part of a capture that runs beside the rank. It saves only the pages that the process has written.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>

#include "images/capture/descriptor_survey.hpp"
#include "images/capture/held_locks.hpp"
#include "images/capture/process_capture.hpp"
#include "os/host.hpp"
#include "os/memory/memory_file.hpp"
#include "os/system_error.hpp"

namespace troupe::images {
namespace {

/// Beyond the host's memory. Searching a mapping for its written pages takes seconds for each TiB.
constexpr std::uint64_t most_searched = std::uint64_t{4} << 40;

/// Of an entry of /proc/PID/pagemap: whether the page is in memory or swapped, and is no file's.
bool is_written(std::uint64_t entry) {
  constexpr std::uint64_t present = 1ULL << 63, swapped = 1ULL << 62, of_file = 1ULL << 61;
  return (entry & (present | swapped)) != 0 && (entry & of_file) == 0;
}

std::vector<std::int32_t> advice_of(const map_entry& entry) {
  std::vector<std::int32_t> advice;
  for (const auto& [flag, value] : {std::pair{" hg ", MADV_HUGEPAGE},
                                    {" nh ", MADV_NOHUGEPAGE},
                                    {" wf ", MADV_WIPEONFORK},
                                    {" dd ", MADV_DONTDUMP}}) {
    if (entry.flags.find(flag) != std::string::npos) advice.push_back(value);
  }
  return advice;
}

}  // namespace

std::uint64_t process_capture::save_private_memory() {
  const os::descriptor page_map(os::checked(
      ::open(fmt::format("/proc/{}/pagemap", rank_.fork).c_str(), O_RDONLY | O_CLOEXEC), "cannot be read"));
  std::vector<map_entry> entries = read_memory_map(fmt::format("/proc/{}/smaps", rank_.fork));
  if (entries.empty()) throw obstacle("has lost the fork that was being saved", true);
  std::erase_if(entries, [](const map_entry& entry) { return entry.is_shared; });
  std::uint64_t size = 0, searched = 0;
  for (const map_entry& entry : entries) {
    size += entry.size;
    if (entry.has_pages) searched += entry.size;
  }
  if (size != private_size_) throw obstacle("has memory that is kept from forks (MADV_DONTFORK)");
  if (searched > os::host_memory() + most_searched)
    throw obstacle(fmt::format("uses {} TiB of address space, as sanitizers do", searched >> 40));

  installed_libraries libraries;
  for (const map_entry& entry : entries) save_private_mapping(entry, page_map.get(), libraries);
  std::ranges::sort(image_.regions, {}, &region::start);
  return writer_.finish(image_);
}

void process_capture::save_private_mapping(const map_entry& entry, int page_map,
                                           installed_libraries& libraries) {
  region& saved = image_.regions.emplace_back(region{entry.start, entry.size, entry.protection});
  if (entry.is_kernel_code_or_data()) {
    saved.source = backing::kernel{entry.path};
    return;
  }
  saved.advice = advice_of(entry);
  saved.source = backing::anonymous{entry.flags.find(" gd ") != std::string::npos};
  if (entry.file.inode != 0 && entry.path != "/dev/zero") {
    // A library that has been replaced or deleted goes into the image, but for the gaps between its parts.
    if (is_deleted(entry.path))
      return entry.protection == PROT_NONE ? void() : save_pages(saved, entry.start, entry.size);
    libraries.identify(saved.source.emplace<backing::file>(mapped_file_of(entry)));
  }

  if (!entry.has_pages) return;
  const std::uint64_t page = os::page_size();
  std::vector<std::uint64_t> pages;
  for (std::uint64_t start = entry.start, end = start + entry.size; start < end;
       start += pages.size() * page) {
    pages.resize(std::min<std::uint64_t>((end - start) / page, 1 << 14));
    read_at(page_map, start / page * sizeof pages[0],
            {reinterpret_cast<char*>(pages.data()), pages.size() * sizeof pages[0]});
    for (auto run = pages.begin(); (run = std::find_if(run, pages.end(), is_written)) != pages.end();) {
      const auto run_end = std::find_if_not(run, pages.end(), is_written);
      save_pages(saved, start + (run - pages.begin()) * page, (run_end - run) * page);
      run = run_end;
    }
  }
}

void process_capture::save_pages(region& into, std::uint64_t start, std::uint64_t size) {
  // A lock may lie across the end of a piece.
  const std::uint64_t step = room_.size() - os::page_size();
  for (std::uint64_t done = 0; done < size; done += step) {
    const auto with_overlap = std::span(room_).first(std::min<std::uint64_t>(room_.size(), size - done));
    const auto piece = with_overlap.first(std::min<std::uint64_t>(step, with_overlap.size()));
    read_at(memory_.get(), start + done, with_overlap);
    if (has_lock_held_by(threads_, with_overlap))
      throw obstacle("holds a lock that names its thread's id", true);
    if (std::holds_alternative<backing::anonymous>(into.source)) {
      writer_.save_sparse(start + done, piece, into.contents);
    } else {
      writer_.save(start + done, piece, into.contents);
    }
  }
}

}  // namespace troupe::images
