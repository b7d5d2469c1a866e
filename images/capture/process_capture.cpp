#include "images/capture/process_capture.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>

#include "images/capture/descriptor_survey.hpp"
#include "images/capture/held_locks.hpp"
#include "images/format/platform.hpp"
#include "os/host.hpp"
#include "os/io/stream.hpp"
#include "os/memory/memory_file.hpp"
#include "os/system_error.hpp"
#include "os/text.hpp"

namespace troupe::images {
namespace {

/// Small enough to stay in the cache between the copy, the checksum and the write.
constexpr std::size_t capture_piece_size = 256 << 10;

/// The page of a process, and the rings that senders have claimed.
std::vector<std::uint64_t> blocks_in_use(const shm::segment& memory, process_id owner) {
  const os::mapping page = memory.map_page(owner);
  std::vector<std::uint64_t> blocks{0};
  for (std::size_t ring = 0; ring < shm::max_senders; ++ring) {
    if (page.as<shm::process_page>().senders[ring] != process_id{}) blocks.push_back(ring + 1);
  }
  return blocks;
}

void add_threads_of(pid_t pid, std::vector<pid_t>& threads) {
  std::error_code ended;
  for (const auto& task : std::filesystem::directory_iterator(fmt::format("/proc/{}/task", pid), ended))
    threads.push_back(std::stoi(task.path().filename()));
  if (ended) threads.push_back(pid);
}

}  // namespace

process_capture::host_state::host_state(const shm::segment& memory, const std::vector<stopped_process>& ranks)
    : memory(memory) {
  for (const os::descriptor& file : memory.files()) segment_files.insert(identity_of(file.get()));
  blocks[{identity_of(memory.files()[0].get()), 0}] = {};
  for (const stopped_process& rank : ranks) {
    add_threads_of(rank.pid, threads);
    for (const std::uint64_t block : blocks_in_use(memory, rank.current)) {
      const auto [file, offset] = memory.place_of_block(rank.current, block);
      blocks[{identity_of(file), offset}] = {rank.original, block};
    }
  }
}

process_capture::process_capture(stopped_process rank, int image_file)
    : rank_(std::move(rank)),
      writer_(image_file),
      // Not process_vm_readv: that pins the pages, for which the kernel would copy each one.
      memory_(::open(fmt::format("/proc/{}/mem", rank_.fork).c_str(), O_RDONLY | O_CLOEXEC)),
      room_(capture_piece_size) {
  if (!memory_) throw obstacle("does not let its supervisor read its memory");
}

void process_capture::save_shared_state(host_state& host) {
  save_kernel_state();
  image_.descriptors =
      survey_descriptors(rank_.pid, rank_.library_descriptors, rank_.streams, host.begun_streams);
  if (host.groups_with_local_files.insert(node_of(rank_.original)).second)
    image_.local_files = host.local_files;
  for (const open_descriptor& open : image_.descriptors) save_open_nameless_file(open, host);
  for (const map_entry& entry : read_memory_map(fmt::format("/proc/{}/maps", rank_.pid))) {
    if (entry.is_shared) {
      save_shared_mapping(entry, host);
    } else {
      private_size_ += entry.size;
    }
  }
  save_own_blocks(host.memory);
}

void process_capture::save_kernel_state() {
  const std::filesystem::path proc = fmt::format("/proc/{}", rank_.pid);
  add_threads_of(rank_.pid, threads_);
  if (!os::read_proc(proc / "timers").empty()) throw obstacle("has a timer of timer_create");

  image_.made_on = this_platform();
  image_.host = os::host_name();
  read_at(memory_.get(), rank_.restart_point_at,
          {reinterpret_cast<char*>(&image_.restart), sizeof image_.restart});
  image_.directory = std::filesystem::read_symlink(proc / "cwd");
  if (is_deleted(image_.directory)) throw obstacle("works in a directory that is deleted");
  const std::string status = os::read_proc(proc / "status");
  image_.umask = std::stoul(status.substr(status.find("\nUmask:") + sizeof "Umask:"), nullptr, 8);

  const std::string line = os::read_proc(proc / "stat");
  const auto fields = os::split(line.substr(line.rfind(')') + 1));
  const auto field = [&](std::size_t number) -> std::uint64_t { return std::stoull(fields.at(number - 3)); };
  // The numbers are those of proc(5).
  image_.layout = {{field(26), field(27), field(45), field(46), field(47), image_.restart.program_break,
                    field(28), field(48), field(49), field(50), field(51)},
                   os::read_proc(proc / "auxv")};
}

void process_capture::save_own_blocks(const shm::segment& memory) {
  for (const std::uint64_t block : blocks_in_use(memory, rank_.current)) {
    const auto [file, start] = memory.place_of_block(rank_.current, block);
    saved_block& saved = image_.blocks.emplace_back(saved_block{block});
    const auto end = static_cast<off_t>(start + shm::ring_space);
    for (off_t data = ::lseek(file, static_cast<off_t>(start), SEEK_DATA); data >= 0 && data < end;) {
      const off_t hole = std::min(::lseek(file, data, SEEK_HOLE), end);
      save_file_range(file, data, hole - data, data - start, saved.contents);
      data = hole < end ? ::lseek(file, hole, SEEK_DATA) : end;
    }
  }
}

void process_capture::save_shared_mapping(const map_entry& entry, host_state& host) {
  if (host.segment_files.contains(entry.file)) {
    // The kernel joins mappings that happen to be adjacent.
    for (std::uint64_t done = 0; done < entry.size; done += image_.regions.back().size) {
      const std::uint64_t inside = (entry.offset + done) % shm::ring_space;
      region part{entry.start + done, std::min(entry.size - done, shm::ring_space - inside),
                  entry.protection};
      // What is not found belongs to a process that has ended, and becomes private zeros.
      const auto found = host.blocks.find({entry.file, entry.offset + done - inside});
      if (found != host.blocks.end() && (found->second.owner != process_id{} || inside == 0))
        part.source = backing::segment_block{found->second.owner, found->second.block, inside};
      image_.regions.push_back(part);
    }
    return;
  }
  if (entry.path.starts_with("/SYSV")) throw obstacle("has System V shared memory");
  region whole{entry.start, entry.size, entry.protection};
  if (!is_deleted(entry.path) && !entry.path.starts_with("[anon_shmem")) {
    whole.source = mapped_file_of(entry);
    if ((entry.protection & PROT_WRITE) != 0)
      throw obstacle(fmt::format("writes {} through mmap", entry.path));
    return image_.regions.push_back(whole);
  }
  whole.source = backing::nameless_file{entry.file, entry.offset};
  image_.regions.push_back(whole);
  auto& part = image_.nameless_files.emplace_back(nameless_file_part{entry.file, entry.offset + entry.size});
  if (host.saved_parts.emplace(entry.file, entry.offset, entry.size).second)
    save_file_range(memory_.get(), entry.start, entry.size, entry.offset, part.contents, host.threads);
}

void process_capture::save_open_nameless_file(const open_descriptor& open, host_state& host) {
  const auto* nameless = std::get_if<target::nameless_file>(&open.what);
  if (nameless == nullptr) return;
  const std::string path = fmt::format("/proc/{}/fd/{}", rank_.pid, open.number);
  const os::descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw obstacle("has a deleted file open that cannot be read");
  const std::uint64_t size = std::filesystem::file_size(path);
  auto& part = image_.nameless_files.emplace_back(nameless_file_part{nameless->file, size});
  if (host.saved_parts.emplace(nameless->file, 0, size).second)
    save_file_range(file.get(), 0, size, 0, part.contents, host.threads);
}

void process_capture::save_file_range(int file, std::uint64_t from, std::uint64_t size,
                                      std::uint64_t position, std::vector<extent>& extents,
                                      const std::vector<pid_t>& lock_holders) {
  // A lock may lie across the end of a piece.
  const std::uint64_t step = room_.size() - os::page_size();
  for (std::uint64_t done = 0; done < size; done += step) {
    const auto with_overlap = std::span(room_).first(std::min<std::uint64_t>(room_.size(), size - done));
    const auto piece = with_overlap.first(std::min<std::uint64_t>(step, with_overlap.size()));
    read_at(file, from + done, with_overlap);
    if (!lock_holders.empty() && has_lock_held_by(lock_holders, with_overlap))
      throw obstacle("has shared memory with a held lock that names a thread's id", true);
    writer_.save_sparse(position + done, piece, extents);
  }
}

}  // namespace troupe::images
