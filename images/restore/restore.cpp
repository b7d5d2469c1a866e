// All that can go wrong is checked first, by ordinary code. Then a script of system calls replaces this
// program with the image, and calls the image's restart point.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>

#include "images/files/local_files.hpp"
#include "images/format/image_file.hpp"
#include "images/format/installation.hpp"
#include "images/format/memory_map.hpp"
#include "images/format/platform.hpp"
#include "images/restore/descriptor_table.hpp"
#include "images/restore/restore_order.hpp"
#include "images/restore/syscall_script.hpp"
#include "images/threads/thread_registration.hpp"
#include "os/process/process.hpp"
#include "os/system_error.hpp"
#include "protocol/messages/checkpoint_messages.hpp"
#include "protocol/wire/dispatch.hpp"
#include "transport/host/segment.hpp"

namespace troupe::images {
namespace {

constexpr std::uint64_t end_of_user_addresses = (std::uint64_t{1} << 47) - 4096;
/// The kernel reads less than 2 GiB at a time.
constexpr std::uint64_t longest_read = 1 << 30;
/// Where the vDSO waits while its place is cleared.
constexpr std::uint64_t room_for_kernel_pages = 1 << 20;
constexpr off_t largest_restored_spare = 64 << 20;

class restorer {
public:
  explicit restorer(const restore_order& order) : order_(order) {
    for (const auto& [identity, file] : order.nameless_files) nameless_files_[identity] = keep_open(file);
  }

  [[noreturn]] void run(int (*connect)()) {
    require_platform(image_.made_on);
    require_kernel_support();
    const bool waits_restored = order_.is_spare && may_wait_restored();
    if (order_.is_spare && !waits_restored) await_use();
    require_local_files(image_);
    open_mapped_files();
    descriptors_.open_all(nameless_files_);
    os::checked(::chdir(image_.directory.c_str()), fmt::format("cannot enter {}", image_.directory));
    ::umask(image_.umask);
    fill_shared_memory();
    descriptors_.replace(image_.restart.checkpoint_socket, checkpoint_socket_);
    descriptors_.replace(image_.restart.link, connect());

    std::size_t calls = 64 + 2 * needed_.size();
    for (const region& each : image_.regions)
      calls += 2 + each.advice.size() + each.contents.size() + each.size / longest_read;
    const std::uint64_t size = syscall_script::room_for(calls);
    const std::uint64_t place = unused_address(size + room_for_kernel_pages);
    syscall_script script(place, size);
    clear_address_space(script, place, place + size);
    for (const region& each : image_.regions) map(script, each);
    describe_layout(script);

    // From here on errors go to the copy of stderr, since the program may have redirected its own.
    try {
      for (const int file : descriptors_.install(needed_)) script.add(0, SYS_close, file);
    } catch (const std::runtime_error&) {
      ::dup2(error_stream_, STDERR_FILENO);
      throw;
    }
    if (const protocol::checkpoint_signal room{}; waits_restored)
      script.add(sizeof room, SYS_read, image_.restart.checkpoint_socket, script.keep(&room, sizeof room),
                 sizeof room);
    const std::uint64_t all_signals = ~std::uint64_t{0};
    ::syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all_signals, nullptr, sizeof all_signals);
    unregister_thread();
    script.run(image_.restart, error_stream_,
               fmt::format("troupe: cannot restore {}: its memory cannot be mapped\n", order_.name));
  }

private:
  int keep_open(int file) { return *needed_.insert(descriptors_.move_up(file)).first; }

  /// A spare must not take much memory from the rank that still runs, and cannot take its locks.
  [[nodiscard]] bool may_wait_restored() const {
    return ::lseek(image_file_, 0, SEEK_END) <= largest_restored_spare &&
           std::ranges::all_of(image_.descriptors, [](const auto& open) { return open.locks.empty(); });
  }

  void await_use() const {
    protocol::checkpoint_signal order{};
    if (::recv(checkpoint_socket_, &order, sizeof order, MSG_WAITALL) != sizeof order) ::_exit(EXIT_FAILURE);
  }

  shm::segment open_segment() {
    std::vector<os::descriptor> files;
    files.reserve(order_.segment.size());
    for (const int file : order_.segment) files.emplace_back(keep_open(file));
    return shm::segment(std::move(files));
  }

  void require_kernel_support() const {
    if (unsigned size = 0; ::prctl(PR_SET_MM, PR_SET_MM_MAP_SIZE, &size, 0, 0) != 0)
      throw std::runtime_error("this kernel was built without CONFIG_CHECKPOINT_RESTORE");
  }

  void open_mapped_files() {
    for (const region& each : image_.regions) {
      const auto* wanted = std::get_if<backing::file>(&each.source);
      if (wanted == nullptr || mapped_files_.contains(wanted->path)) continue;
      mapped_files_[wanted->path] = keep_open(open_mapped_file(*wanted).release());
    }
  }

  void copy_out(const std::vector<extent>& contents, int file, std::uint64_t base) const {
    std::vector<char> room(contents.empty() ? 0 : 256 << 10);
    for (const extent& saved : contents) {
      for (std::uint64_t done = 0; done < saved.size; done += room.size()) {
        const auto piece = std::span(room).first(std::min<std::uint64_t>(room.size(), saved.size - done));
        read_at(image_file_, saved.in_image + done, piece);
        write_at(file, base + saved.position + done, piece);
      }
    }
  }

  /// No rank of the host goes on before all have done this.
  void fill_shared_memory() const {
    for (const nameless_file_part& part : image_.nameless_files)
      copy_out(part.contents, nameless_files_.at(part.file), 0);
    for (const saved_block& saved : image_.blocks) {
      const auto [file, offset] = segment_.place_of_block(order_.original, saved.block);
      copy_out(saved.contents, file, offset);
    }
    const os::mapping own = segment_.map_page(order_.original);
    auto& page = own.as<shm::process_page>();
    page.pid = 0;
    page.is_dormant = false;
  }

  [[nodiscard]] std::uint64_t unused_address(std::uint64_t size) const {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> taken;
    for (const map_entry& each : own_map_) taken.emplace_back(each.start, each.start + each.size);
    for (const region& each : image_.regions) taken.emplace_back(each.start, each.start + each.size);
    std::ranges::sort(taken);
    // Far from where the kernel puts programs, heaps and libraries, which may still grow.
    std::uint64_t candidate = std::uint64_t{1} << 45;
    for (const auto& [start, end] : taken) {
      if (start < candidate + size) candidate = std::max(candidate, end);
    }
    return candidate;
  }

  void clear_address_space(syscall_script& script, std::uint64_t script_start, std::uint64_t script_end) {
    std::uint64_t next = script_end;
    for (const map_entry& each : own_map_) {
      if (!each.is_kernel_code_or_data()) continue;
      script.add(next, SYS_mremap, each.start, each.size, each.size, MREMAP_MAYMOVE | MREMAP_FIXED, next);
      kernel_pages_[each.path] = std::exchange(next, next + each.size);
    }
    script.add(0, SYS_munmap, 0, script_start);
    script.add(0, SYS_munmap, next, end_of_user_addresses - next);
  }

  void map(syscall_script& script, const region& each) const {
    const int protection = each.contents.empty() ? each.protection : PROT_READ | PROT_WRITE;
    const auto add_mmap = [&](int flags, int file, std::uint64_t offset) {
      script.add(each.start, SYS_mmap, each.start, each.size, protection, flags | MAP_FIXED, file, offset);
    };
    std::visit(
        protocol::handlers{
            [&](backing::anonymous memory) {
              add_mmap(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (memory.grows_down ? MAP_GROWSDOWN : 0),
                       -1, 0);
            },
            [&](const backing::file& file) {
              add_mmap(file.is_shared ? MAP_SHARED : MAP_PRIVATE, mapped_files_.at(file.path), file.offset);
            },
            [&](backing::nameless_file file) {
              add_mmap(MAP_SHARED, nameless_files_.at(file.file), file.offset);
            },
            [&](backing::segment_block part) {
              const auto [file, offset] = part.owner == process_id{}
                                              ? shm::segment_layout::place{segment_.files()[0].get(), 0}
                                              : segment_.place_of_block(part.owner, part.block);
              add_mmap(MAP_SHARED, file, offset + part.offset);
            },
            [&](const backing::kernel& pages) {
              script.add(each.start, SYS_mremap, kernel_pages_.at(pages.name), each.size, each.size,
                         MREMAP_MAYMOVE | MREMAP_FIXED, each.start);
            }},
        each.source);
    for (const int advice : each.advice) script.add(0, SYS_madvise, each.start, each.size, advice);
    for (const extent& saved : each.contents) {
      for (std::uint64_t done = 0; done < saved.size; done += longest_read) {
        const std::uint64_t size = std::min(longest_read, saved.size - done);
        script.add(size, SYS_pread64, image_file_, saved.position + done, size, saved.in_image + done);
      }
    }
    if (protection != each.protection) script.add(0, SYS_mprotect, each.start, each.size, each.protection);
  }

  /// So that brk goes on from the image's heap, and ps shows the program's arguments.
  void describe_layout(syscall_script& script) const {
    const std::string& vector = image_.layout.auxiliary_vector;
    const auto at = [&](std::size_t index) { return image_.layout.addresses.at(index); };
    const prctl_mm_map layout{at(0),
                              at(1),
                              at(2),
                              at(3),
                              at(4),
                              at(5),
                              at(6),
                              at(7),
                              at(8),
                              at(9),
                              at(10),
                              reinterpret_cast<__u64*>(script.keep(vector.data(), vector.size())),
                              static_cast<__u32>(vector.size()),
                              ~0U};
    script.add(0, SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, script.keep(&layout, sizeof layout), sizeof layout, 0);
    script.add(0, set_thread_pointer_call, set_thread_pointer_code, image_.restart.main_thread_pointer);
  }

  const restore_order& order_;
  process_image image_ = read_description(order_.image);
  descriptor_table descriptors_{image_.descriptors};
  std::set<int> needed_;
  int image_file_ = keep_open(order_.image);
  int checkpoint_socket_ = descriptors_.move_up(order_.checkpoint_socket);
  shm::segment segment_ = open_segment();
  int error_stream_ = keep_open(::dup(STDERR_FILENO));
  std::map<file_identity, int> nameless_files_;
  std::map<std::string, int> mapped_files_;
  std::vector<map_entry> own_map_ = read_memory_map("/proc/self/maps");
  std::map<std::string, std::uint64_t> kernel_pages_;
};

}  // namespace

void restore(const restore_order& order, int (*connect)()) {
  os::raise_open_file_limit();
  set_aliases(order.aliases);
  try {
    verify_checksum(order.image);
  } catch (const std::runtime_error& flaw) {
    throw std::runtime_error(fmt::format("its image {}", flaw.what()));
  }
  restorer(order).run(connect);
}

}  // namespace troupe::images
