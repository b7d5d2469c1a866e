#include "rma/window_allocation.hpp"

#include <algorithm>
#include <cstring>
#include <system_error>

#include "actors/collective/constructors/construction.hpp"
#include "model/checked.hpp"
#include "os/memory/memory_file.hpp"
#include "transport/shm/peer_memory.hpp"

namespace troupe::rma {
namespace {

/// What the members exchange in the first round.
struct member_info {
  specification spec;
  /// Of a byte that another member tries to read, to learn whether the kernel allows CMA.
  std::uint64_t sample_address;
  /// From the first member of a host.
  os::memory_file::locator file;
  window_memory::identity cached;
  /// Nonzero if mpiexec --heal takes checkpoints of it. Members from connected jobs may differ in that.
  std::uint64_t is_checkpointed;
};

/// What they exchange in the second.
struct mapping_result {
  enum class status : std::uint64_t { fine, cannot_share, too_large };

  status found;
  /// From the member's place in the file to its aligned data.
  std::int64_t padding;
};

bool allocates(flavour kind) { return kind == flavour::allocated || kind == flavour::shared; }

/// Programs' large buffers start near the start of a page, and processors copy slowly between addresses
/// whose offsets in their pages are nearly equal. So a large part starts in the middle of a page.
bool is_staggered(const specification& spec) {
  return spec.kind == flavour::allocated && spec.size > os::page_size() && spec.alignment < os::page_size();
}

class window_allocator {
public:
  window_allocator(communicator& parent, const specification& own, window_members& members,
                   window_memory& memory)
      : parent_(parent), own_(own), members_(members), memory_(memory) {
    for (int rank = 0; rank < members.size(); ++rank) {
      if (node_of((*parent.everyone())[rank]) == node_of(parent.owner().id())) host_ranks_.push_back(rank);
    }
  }

  void run() {
    if (own_.kind == flavour::shared && std::ssize(host_ranks_) < members_.size())
      fail(error_class::rma_shared, "the ranks of the communicator are not all on one host");
    // On one host, an extra round costs much less than making a file that the cached memory could replace.
    const bool may_reuse = std::ssize(host_ranks_) == members_.size();
    // No checkpoint can be taken while the file is open, so it must not be open while a member is late.
    exchange_info(!may_reuse && !is_checkpointed());
    const bool needs_file = may_reuse ? fits_in_memory() && !can_reuse_cached(lay_out().back())
                                      : std::ranges::any_of(all_, &member_info::is_checkpointed);
    if (needs_file) exchange_info(true);
    const std::vector<mapping_result> results = gather_from_everyone(parent_, prepare());
    for (int rank = 0; rank < members_.size(); ++rank) {
      if (results[rank].found == mapping_result::status::too_large)
        fail(error_class::no_mem, "the window needs more memory than the host of rank {} has", rank);
    }
    if (std::ranges::any_of(host_ranks_,
                            [&](int rank) { return results[rank].found != mapping_result::status::fine; }))
      return fall_back_to_messages();
    for (const int rank : host_ranks_) members_[rank].base += results[rank].padding;
  }

private:
  [[nodiscard]] bool is_checkpointed() const { return parent_.owner().tolerance().is_left_to_supervisors(); }

  void exchange_info(bool with_file) {
    if (with_file && host_ranks_.size() > 1 && host_ranks_[0] == members_.self())
      file_ = os::memory_file::create();
    all_ = gather_from_everyone(parent_, member_info{own_, reinterpret_cast<std::uint64_t>(this),
                                                     file_.locate(), cached_.name, is_checkpointed()});
    for (int rank = 0; rank < members_.size(); ++rank) {
      const specification& spec = all_[rank].spec;
      if (spec.kind != all_[0].spec.kind)
        fail(error_class::not_same, "ranks 0 and {} ask for windows of different flavors", rank);
      members_[rank].size = spec.size;
      members_[rank].unit = spec.unit;
    }
  }

  mapping_result prepare() {
    using enum mapping_result::status;
    if (!fits_in_memory()) return {too_large, 0};
    try {
      map();
    } catch (const std::system_error& problem) {
      sharing_error_ = problem.what();
      return {cannot_share, 0};
    }
    return {can_reach_next() ? fine : cannot_share, own_padding()};
  }

  /// The kernel would grant any size, and kill a process when the pages are touched.
  [[nodiscard]] bool fits_in_memory() const {
    if (!allocates(own_.kind)) return true;
    double wanted = 0;
    for (const int rank : host_ranks_)
      wanted += static_cast<double>(all_[rank].spec.size) + static_cast<double>(slack_of(rank));
    return wanted <= static_cast<double>(os::host_memory());
  }

  /// Mappings start on a page, but at another address in each process, so only the owner can align any
  /// further.
  [[nodiscard]] std::int64_t slack_of(int rank) const {
    return all_[rank].spec.alignment > os::page_size() && !is_packed(rank) ? all_[rank].spec.alignment : 0;
  }
  [[nodiscard]] bool is_packed(int rank) const { return rank > 0 && all_[rank].spec.is_contiguous != 0; }
  [[nodiscard]] std::int64_t own_padding() const {
    const std::int64_t slack = allocates(own_.kind) ? slack_of(members_.self()) : 0;
    return slack == 0 ? 0 : -reinterpret_cast<std::int64_t>(members_.own().base) & (slack - 1);
  }

  /// The offset of each local member's data, after all the control blocks, and then that of the end.
  [[nodiscard]] std::vector<std::int64_t> lay_out() const {
    std::vector<std::int64_t> offsets;
    auto end = static_cast<std::int64_t>(host_ranks_.size() * control_block::size_for(members_.size()));
    for (const int rank : host_ranks_) {
      const specification& spec = all_[rank].spec;
      const std::int64_t wanted = std::max(
          {spec.alignment, spec.size < os::page_size() ? 0 : os::page_size(), std::int64_t{os::cache_line}});
      if (allocates(spec.kind) && !is_packed(rank)) end = round_up(end, std::min(wanted, os::page_size()));
      if (is_staggered(spec)) end += os::page_size() / 2;
      offsets.push_back(end);
      if (allocates(spec.kind)) end += spec.size + slack_of(rank);
    }
    offsets.push_back(end);
    return offsets;
  }

  void map() {
    const std::vector<std::int64_t> offsets = lay_out();
    const bool is_reused = can_reuse_cached(offsets.back());
    memory_ = is_reused ? std::move(cached_) : fresh_memory(offsets.back());
    for (std::size_t index = 0; index < host_ranks_.size(); ++index) {
      const int rank = host_ranks_[index];
      member& other = members_[rank];
      other.control = {memory_.pages.data() + index * control_block::size_for(members_.size()),
                       members_.size()};
      other.is_mapped = allocates(own_.kind) || rank == members_.self();
      other.base = allocates(own_.kind) ? memory_.pages.data() + offsets[index] : all_[rank].spec.base;
    }
    if (is_reused) clear_own_part();
  }

  /// A member caches memory only when it is done with it. So if all its sharers have cached it, it is unused.
  [[nodiscard]] bool can_reuse_cached(std::size_t size) const {
    return cached_.name.ranks == std::ssize(host_ranks_) && cached_.name.ranks == members_.size() &&
           size <= cached_.pages.size() &&
           std::ranges::all_of(all_, [&](const member_info& other) { return other.cached == cached_.name; });
  }

  /// The others write to it only after they have received this member's `mapping_result`.
  void clear_own_part() const {
    const member& own = members_.own();
    own.control.clear(members_.size());
    if (allocates(own_.kind)) std::memset(own.base, 0, own.size + slack_of(members_.self()));
  }

  window_memory fresh_memory(std::size_t size) {
    if (host_ranks_.size() == 1) return {os::mapping::anonymous(size)};
    const os::memory_file::locator& where = all_[host_ranks_[0]].file;
    if (host_ranks_[0] != members_.self()) file_ = open_file_of(host_ranks_[0]);
    return {file_.map(size), {where.device, where.inode, members_.size()}};
  }

  [[nodiscard]] os::memory_file open_file_of(int rank) const {
    const os::memory_file::locator& where = all_[rank].file;
    os::memory_file file(where);
    if (file.is_open()) return file;
    const auto reply =
        parent_.owner().ask_node(protocol::open_window_file{(*parent_.everyone())[rank], where.descriptor});
    return {reply.files.empty() ? os::descriptor() : std::move(*reply.files[0]), where};
  }

  /// The kernel denies CMA because of either the reader or the process that is read. So it is enough that
  /// each member tries the next one.
  [[nodiscard]] bool can_reach_next() const {
    const auto after = std::ranges::upper_bound(host_ranks_, members_.self());
    const int next = after == host_ranks_.end() ? host_ranks_[0] : *after;
    if (members_[next].is_mapped || members_[next].has_ended) return true;
    std::byte sample{};
    return members_.comm().peer_at(next).get_channel().memory()->read(
               all_[next].sample_address, {&sample, 1}) != shm::copy_result::denied;
  }

  void fall_back_to_messages() {
    if (own_.kind == flavour::shared)
      fail(error_class::rma_shared, "the ranks of the communicator cannot share memory: {}", sharing_error_);
    for (const int rank : std::exchange(host_ranks_, {members_.self()})) {
      members_[rank].control = {};
      members_[rank].is_mapped = false;
    }
    map();
    members_[members_.self()].base += own_padding();
  }

  communicator& parent_;
  const specification& own_;
  window_members& members_;
  window_memory& memory_;
  /// The ranks on this host, in order.
  std::vector<int> host_ranks_;
  std::vector<member_info> all_;
  os::memory_file file_;
  std::string sharing_error_ = "the kernel does not let another rank do so";
  window_memory cached_ = take_cached_memory();
};

}  // namespace

void allocate_window(communicator& parent, const specification& own, window_members& members,
                     window_memory& memory) {
  window_allocator(parent, own, members, memory).run();
}

}  // namespace troupe::rma
