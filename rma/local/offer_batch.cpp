// The origin's half of offers.hpp.
#include <sched.h>

#include "rma/local/local_memory.hpp"
#include "rma/local/offers.hpp"

namespace troupe::rma {
namespace {

/// The eager limit within a host, so a ring takes a batch whenever it has room.
constexpr std::size_t batch_capacity = 16 << 10;
constexpr std::size_t largest_operand = batch_capacity - largest_overhead;
/// Up to here it pays to gather accesses even for CMA, which takes many runs in one call.
constexpr std::size_t longest_gathered = 1 << 10;
/// An offered get is copied twice, through cache lines that change cores each time. Above this, that costs
/// more than a system call.
constexpr std::size_t longest_offered_get = 32 << 10;
/// A little more than CMA would take, for a call and for the bytes.
constexpr std::chrono::microseconds offer_patience{6};
constexpr std::size_t bytes_in_a_nanosecond = 4;
constexpr unsigned turns_between_clock_reads = 16;

bool can_merge(const command& first, const command& next) {
  return !first.how.is_atomic() && next.how.what == first.how.what;
}

}  // namespace

offer_batch::offer_batch(const window_members& members, int target)
    : members_(members), target_(target), box_(members.comm().owner().page().offers) {}

bool offer_batch::is_target_listening() const {
  return !members_.progress().is_host_oversubscribed() &&
         !members_[target_].control.stale_offers().contains(members_.self());
}

bool offer_batch::suits(const access& whole) const {
  if (whole.size <= longest_gathered) return true;
  if (!is_target_listening()) return false;
  // A put is copied three times, so the kernel is as fast for one that fills a batch.
  const std::size_t longest = whole.how.what == action::get ? longest_offered_get : largest_operand;
  return whole.how.is_atomic() || whole.size <= longest || !whole.target.at(nullptr).is_dense();
}

void offer_batch::perform(const access& whole, std::int64_t start) {
  if (!suits(whole)) {
    complete();  // Accumulates keep their order.
    return local_memory(members_, target_).perform(whole, start);
  }
  const std::size_t largest = whole.how.what == action::get ? shm::offer_box::capacity : largest_operand;
  if (whole.size <= largest && whole.target.at(nullptr).is_dense()) {
    const run all{start + whole.target.type->true_lower_bound(), static_cast<std::int64_t>(whole.size)};
    append(whole, {{&all, 1}, whole.size});
  } else {
    piece_cutter pieces(whole, start, largest, runs_per_command);
    for (piece part = pieces.next(); part.size > 0; part = pieces.next()) append(whole, part);
  }
  // A program waits for the result of an atomic operation next.
  if (whole.how.is_atomic() && whole.how.fetches) complete();
}

void offer_batch::append(const access& whole, const piece& part) {
  const command next = command::of(opcode::apply, whole, part);
  while (is_busy_ || used_ + next.footprint() > batch_capacity ||
         fetched_size_ + next.fetched_size() > shm::offer_box::capacity)
    carry_out();
  if (commands_.size() < used_ + next.footprint()) commands_.resize(used_ + next.footprint());
  next.write(whole, part, commands_.data() + used_);
  used_ += next.footprint();
  if (next.fetched_size() == 0) return;
  fetched_size_ += next.fetched_size();
  destinations_.push_back({*whole.result, whole.result->type, part.offset, part.size});
}

void offer_batch::carry_out() {
  if (is_busy_) members_.progress().wait_until([&] { return !is_busy_; });
  if (used_ == 0) return;
  is_busy_ = true;
  const std::span<const std::byte> commands(commands_.data(), used_);
  try {
    const std::size_t executed = offer();
    std::size_t destination = 0;
    for (std::size_t done = 0, fetched = 0; done < executed && destination < destinations_.size();) {
      const command next = command_view(commands.subspan(done)).head;
      done += next.footprint();
      if (next.fetched_size() == 0) continue;
      const fetch_destination& wanted = destinations_[destination++];
      wanted.into.unpack(wanted.offset,
                         {box_.fetched.data() + std::exchange(fetched, fetched + wanted.size), wanted.size});
    }
    if (executed < used_) execute_by_cma(commands.subspan(executed), destination);
  } catch (const error& problem) {
    if (error_ == error_class::success) error_ = problem.kind();
  }
  destinations_.clear();
  used_ = fetched_size_ = 0;
  is_busy_ = false;
}

std::size_t offer_batch::offer() {
  if (members_.is_revoked() || members_.is_gone(target_)) members_.fail_for(target_);
  if (!is_target_listening()) return 0;
  // Not `settled`, whose cache line stays with the target.
  const std::uint32_t number = box_.latest + 1;
  const packet_header header{static_cast<std::uint64_t>(members_.comm().context()), members_.self(),
                             static_cast<std::int32_t>(number), packet::offer};
  const buffer commands = raw_bytes(commands_.data(), used_);
  if (!members_.comm().peer_at(target_).get_channel().send(header, {commands, 0, used_})) return 0;
  box_.latest = number;
  return await_answer(number);
}

/// It keeps the rank's lock, since all threads share the box. Polling serves the offers of others.
std::size_t offer_batch::await_answer(std::uint32_t number) {
  const rank_set stale_offers = members_[target_].control.stale_offers();
  const auto patience =
      offer_patience + std::chrono::nanoseconds((used_ + fetched_size_) / bytes_in_a_nanosecond);
  bool is_taken = false;
  instant deadline{};
  for (unsigned turn = 1;; ++turn) {
    if (const auto answer = box_.answered.load(std::memory_order_acquire); answer.offer == number) {
      if (is_taken) stale_offers.remove(members_.self());
      return answer.bytes_executed;
    }
    if (is_taken && members_[target_].has_ended) members_.fail_for(target_);
    if (!members_.progress().poll()) os::relax();
    if (turn % turns_between_clock_reads != 0) continue;

    const instant now = std::chrono::steady_clock::now();
    if (deadline == instant{}) deadline = now + patience;
    if (now < deadline) continue;
    if (is_taken) {
      ::sched_yield();
      continue;
    }
    stale_offers.add(members_.self());
    if (std::uint32_t open = number - 1; box_.settled.compare_exchange_strong(open, number)) return 0;
    is_taken = true;
    deadline = now + patience;
  }
}

/// Puts that follow one another take one system call, and so do gets.
void offer_batch::execute_by_cma(std::span<const std::byte> commands, std::size_t first_destination) {
  std::vector<run> runs;
  std::vector<std::byte> operands, fetched;
  for (auto destination = destinations_.begin() + static_cast<std::ptrdiff_t>(first_destination);
       !commands.empty();) {
    const command first = command_view(commands).head;
    runs.clear();
    operands.clear();
    do {
      const command_view next(commands);
      std::ranges::copy(next.part().runs, std::back_inserter(runs));
      operands.insert(operands.end(), next.operand(), next.operand() + next.head.operand_size());
      commands = commands.subspan(next.head.footprint());
    } while (!commands.empty() && can_merge(first, command_view(commands).head));

    const piece all{runs, size_of(runs)};
    fetched.resize(first.how.fetches ? all.size : 0);
    local_memory(members_, target_).perform_piece(first.how, all, operands.data(), fetched.data());
    for (std::size_t done = 0; done < fetched.size(); done += destination++->size)
      destination->into.unpack(destination->offset, {fetched.data() + done, destination->size});
  }
}

}  // namespace troupe::rma
