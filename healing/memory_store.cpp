#include "healing/memory_store.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "healing/gather.hpp"
#include "os/system_error.hpp"

namespace troupe::healing {
namespace {

struct part_transfer {
  int partner;
  checkpoint_part* part;
  struct {
    part_label label;
    std::uint64_t size, positions_size;
  } head{};
};

buffer payload_of(const part_transfer& item) {
  return raw_bytes(item.part->payload().data(), item.part->payload().size());
}

/// Two partners list their transfers in the same order.
routine transfer_parts(team members, std::vector<part_transfer>& out, std::vector<part_transfer>& in) {
  for (part_transfer& item : out) {
    item.head = {item.part->label(), item.part->bytes().size(), item.part->positions().size()};
    members.send(item.partner, bytes_of(item.head));
  }
  for (const part_transfer& item : in) members.receive(item.partner, bytes_of(item.head));
  for (const part_transfer& item : out) members.send(item.partner, payload_of(item));
  co_await members.received();
  for (const part_transfer& item : in) {
    item.part->resize(item.head.size, item.head.positions_size);
    members.receive(item.partner, payload_of(item));
  }
  co_await members.settled();
}

void run_transfers(communicator& comm, std::vector<part_transfer> out, std::vector<part_transfer> in) {
  perform(comm.owner(),
          collective(comm, [&](const team& everyone) { return transfer_parts(everyone, out, in); }));
  for (const part_transfer& item : in) item.part->set_label(item.head.label);
}

std::uint64_t inode_of(int file) {
  struct stat status {};
  ::fstat(file, &status);
  return status.st_ino;
}

}  // namespace

recovery_plan memory_store::recover(int copies, bool was_any_committed) {
  std::vector<process_id> processes = ranks_.everyone()->members();
  for (process_id& id : processes) id = current_id(id);
  holders_ = choose_holders(processes, copies);

  std::vector<checkpoint_part> found = take_from_node();
  std::vector<part_label> labels;
  labels.reserve(found.size());
  for (const checkpoint_part& part : found) labels.push_back(part.label());
  recovery_plan plan = plan_recovery(gather_lists(ranks_, std::move(labels)), holders_, was_any_committed);
  const part_label& wanted = plan.checkpoint;
  for (checkpoint_part& part : found) {
    const part_label label = part.label();
    const bool is_whole = wanted.number > 0 && label.number == wanted.number &&
                          label.attempt == wanted.attempt && label.ranks == wanted.ranks;
    auto& parts = is_whole ? whole_ : drafts_;
    if ((is_whole || holds(label.rank)) && !parts.contains(label.rank)) {
      parts.emplace(label.rank, std::move(part));
    } else {
      unneeded_.push_back(std::move(part));
    }
  }
  if (!plan.deliveries.empty()) deliver(plan);
  unneeded_.clear();
  if (wanted.ranks == std::ssize(holders_))
    std::erase_if(whole_, [&](const auto& entry) { return !holds(entry.first); });
  tell_node();
  return plan;
}

std::vector<checkpoint_part> memory_store::take_from_node() {
  std::vector<checkpoint_part> found;
  for (bool is_more = outlives_rank_; is_more;) {
    const auto files = ranks_.owner().ask_node(protocol::take_parts{ranks_.position(), found.size()}).files;
    for (const protocol::passed_fd& file : files)
      told_.push_back(inode_of(found.emplace_back(std::move(*file)).file()));
    is_more = files.size() == protocol::most_parts_in_a_message;
  }
  std::ranges::sort(told_);
  return found;
}

bool memory_store::holds(int part) const {
  return part < std::ssize(holders_) && std::ranges::count(holders_[part], ranks_.position()) > 0;
}

void memory_store::deliver(const recovery_plan& plan) {
  std::vector<part_transfer> out, in;
  for (const auto& [part, from, to] : plan.deliveries) {
    if (from == ranks_.position()) out.push_back({to, &whole_.at(part)});
    if (to == ranks_.position()) in.push_back({from, &whole_[part]});
  }
  run_transfers(ranks_, std::move(out), std::move(in));
  tell_node();
  // No rank may drop a part before its new holders have it.
  synchronise(ranks_);
}

void memory_store::exchange_drafts(const part_label& label) {
  const int own = ranks_.position();
  draft().set_label(label);
  std::vector<part_transfer> out, in;
  for (int rank = 0; rank < std::ssize(holders_); ++rank) {
    for (const int holder : std::span(holders_[rank]).subspan(1)) {
      if (rank == own) out.push_back({holder, &drafts_[own]});
      if (holder == own) in.push_back({rank, &drafts_[rank]});
    }
  }
  if (holders_[own].size() > 1) run_transfers(ranks_, std::move(out), std::move(in));
  tell_node();
}

void memory_store::commit() {
  // The next checkpoint reuses the old one's memory.
  whole_.swap(drafts_);
  if (std::erase_if(drafts_, [&](const auto& entry) { return !holds(entry.first); }) > 0) tell_node();
}

void memory_store::note_stored(std::uint64_t number) {
  for (auto& [rank, part] : whole_) part.note_stored(number);
}

void memory_store::release() {
  whole_.clear();
  drafts_.clear();
  tell_node();
}

void memory_store::tell_node() {
  if (!outlives_rank_) return;
  std::vector<int> files;
  for (const auto* parts : {&whole_, &drafts_}) {
    for (const auto& [rank, part] : *parts) files.push_back(part.file());
  }
  for (const checkpoint_part& part : unneeded_) files.push_back(part.file());
  std::erase(files, -1);
  std::vector<std::uint64_t> inodes(files.size());
  std::ranges::transform(files, inodes.begin(), inode_of);
  std::ranges::sort(inodes);
  if (inodes == told_) return;
  told_ = std::move(inodes);

  protocol::keep_parts piece{ranks_.position(), true, false};
  for (const int file : files) {
    piece.files.push_back(protocol::pass_fd(
        os::descriptor(os::checked(::fcntl(file, F_DUPFD_CLOEXEC, 0), "cannot keep a checkpoint"))));
    if (piece.files.size() == protocol::most_parts_in_a_message)
      ranks_.owner().tell(std::exchange(piece, {piece.rank, false, false}));
  }
  piece.is_last = true;
  ranks_.owner().tell(std::move(piece));
}

}  // namespace troupe::healing
