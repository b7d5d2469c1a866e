#include "rma/local/local_memory.hpp"

#include "actors/collective/algorithms/blocks.hpp"
#include "model/reduction/reduction_kernels.hpp"

namespace troupe::rma {
namespace {

/// Bounds both the staging memory and the time for which the update lock is held.
constexpr std::size_t largest_piece = 64 << 10, runs_per_piece = 4096;

/// A process that waits for the update lock polls rarely, so the holder keeps the cache lines for a series of
/// updates.
constexpr int contention_turns = 8, contention_pause = 32;

[[gnu::noinline]] void reduce(const effect& how, const std::byte* operand, const std::byte* old,
                              std::byte* out, std::size_t size) {
  static const vector_unit unit = widest_vector_unit();
  reduce_packed(how.op, how.element, {operand, old, out, size, unit});
}

bool is_dense(const buffer* data) { return data == nullptr || data->is_dense(); }
std::byte* first_byte(const buffer* data) { return data != nullptr ? data->data() : nullptr; }

/// Programs let the result share memory with the operand.
bool can_update_in_place(const effect& how, const std::byte* operand, const std::byte* result,
                         std::size_t size) {
  if (how.op == basic_op::replace || how.op == basic_op::no_op) return false;
  return !how.fetches || std::less_equal()(operand + size, result) ||
         std::less_equal()(result + size, operand);
}

/// Gives the old value.
template <class Word>
Word change_word(const effect& how, Word& place, const std::byte* operand) {
  const std::atomic_ref word(place);
  if (how.op == basic_op::no_op) return word;
  Word given = 0, old = 0, fresh = 0;
  std::memcpy(&given, operand, sizeof given);
  if (how.what == action::compare_and_swap) {
    std::memcpy(&old, operand + sizeof given, sizeof old);
    word.compare_exchange_strong(old, given);
    return old;
  }
  if (how.op == basic_op::replace) return word.exchange(given);
  if (how.op == basic_op::sum && traits_of(how.element).family == type_family::integer)
    return word.fetch_add(given);
  old = word;
  do {
    reduce(how, operand, reinterpret_cast<const std::byte*>(&old), reinterpret_cast<std::byte*>(&fresh),
           sizeof old);
  } while (!word.compare_exchange_weak(old, fresh));
  return old;
}

}  // namespace

template <class Word>
bool local_memory::try_update_word(const effect& how, std::span<std::byte> element, const std::byte* operand,
                                   std::byte* result) const {
  if (element.size() != sizeof(Word) || reinterpret_cast<std::uintptr_t>(element.data()) % sizeof(Word) != 0)
    return false;
  return update_lock(members_, target_).try_bypass([&] {
    const Word old = change_word(how, *reinterpret_cast<Word*>(element.data()), operand);
    if (how.fetches) std::memcpy(result, &old, sizeof old);
  });
}

inline bool local_memory::try_update_element(const effect& how, std::span<std::byte> element,
                                             const std::byte* operand, std::byte* result) const {
  return element.size() == traits_of(how.element).size &&
         (try_update_word<std::uint64_t>(how, element, operand, result) ||
          try_update_word<std::uint32_t>(how, element, operand, result) ||
          try_update_word<std::uint16_t>(how, element, operand, result) ||
          try_update_word<std::uint8_t>(how, element, operand, result));
}

[[gnu::flatten]] bool local_memory::try_update_at(const access& whole, std::byte* address) const {
  if (!is_dense(whole.operand) || !is_dense(whole.result)) return false;
  if (try_update_element(whole.how, {address, whole.size}, first_byte(whole.operand),
                         first_byte(whole.result)))
    return true;
  if (whole.size > largest_piece ||
      !can_update_in_place(whole.how, first_byte(whole.operand), first_byte(whole.result), whole.size))
    return false;
  update_lock lock(members_, target_);
  if (!lock.try_lock()) return false;
  update_in_place(whole.how, {address, whole.size}, first_byte(whole.operand), first_byte(whole.result));
  return true;
}

bool local_memory::try_perform_in_heap(const access& whole, std::int64_t start, const run& span) const {
  bool is_in_heap = false, is_done = false;
  check(guard_copy([&](const shm::peer_memory& memory) {
    std::byte* const there =
        memory.mapped(reinterpret_cast<std::uint64_t>(owner_.base) + span.displacement, span.length);
    is_in_heap = there != nullptr;
    if (is_in_heap && whole.target.type->is_dense()) {
      is_done = try_perform_at(whole, there);
    } else if (is_in_heap && !whole.how.is_atomic()) {
      const buffer items = whole.target.at(displaced(there, start - span.displacement));
      whole.how.fetches ? transfer(items, *whole.result) : transfer(*whole.operand, items);
      is_done = true;
    }
    return shm::copy_result::copied;
  }));
  if (is_in_heap && !is_done) perform_in_pieces(whole, start);
  return is_in_heap;
}

void local_memory::perform_in_pieces(const access& whole, std::int64_t start) const {
  const effect& how = whole.how;
  const bool is_plain = is_dense(whole.operand) && is_dense(whole.result);
  if (is_plain && whole.target.at(nullptr).is_dense() && (whole.size <= largest_piece || !how.is_atomic())) {
    const run all{start + whole.target.type->true_lower_bound(), static_cast<std::int64_t>(whole.size)};
    return perform_piece(how, {{&all, 1}, whole.size}, first_byte(whole.operand), first_byte(whole.result));
  }

  const std::size_t staging_size = is_plain ? 0 : std::min(whole.size, largest_piece);
  const scratch staging = scratch_bytes(2 * staging_size);
  piece_cutter pieces(whole, start, largest_piece, runs_per_piece);
  for (piece part = pieces.next(); part.size > 0; part = pieces.next()) {
    std::byte* operand =
        is_dense(whole.operand) ? displaced(first_byte(whole.operand), part.offset) : staging.view().base;
    std::byte* result = is_dense(whole.result) ? displaced(first_byte(whole.result), part.offset)
                                               : staging.view().base + staging_size;
    if (!is_dense(whole.operand)) whole.operand->pack(part.offset, {operand, part.size});
    perform_piece(how, part, operand, result);
    if (!is_dense(whole.result)) whole.result->unpack(part.offset, {result, part.size});
  }
}

void local_memory::perform_piece(const effect& how, const piece& part, const std::byte* operand,
                                 std::byte* result) const {
  update_lock lock(members_, target_);
  if (how.is_atomic() && !lock.try_lock()) acquire(lock);
  apply(how, part, operand, result);
}

bool local_memory::try_apply(const effect& how, const piece& part, const std::byte* operand,
                             std::byte* result) const {
  if (how.is_atomic() && part.runs.size() == 1 &&
      try_update_element(how, {displaced(owner_.base, part.runs[0].displacement), part.size}, operand,
                         result))
    return true;
  update_lock lock(members_, target_);
  if (how.is_atomic() && !lock.try_lock()) return false;
  apply(how, part, operand, result);
  return true;
}

void local_memory::acquire(update_lock& lock) const {
  if (window_members::spin_until([&] { return lock.try_lock(); }, contention_turns, contention_pause)) return;
  if (!members_.wait_for(target_, [&] { return lock.try_lock_or_queue(); })) members_.fail_for(target_);
}

void local_memory::apply(const effect& how, const piece& part, const std::byte* operand,
                         std::byte* result) const {
  if (how.operand_size(part.size) == 0) return read(part, result);
  if (how.op == basic_op::replace && !how.fetches) return write(part, operand);
  if (part.runs.size() > 1 || !can_update_in_place(how, operand, result, part.size) ||
      !try_update_in_place(how, part.runs[0], operand, result))
    update(how, part, operand, result);
}

inline void local_memory::update_in_place(const effect& how, std::span<std::byte> values,
                                          const std::byte* operand, std::byte* result) {
  if (how.fetches) move_bytes(result, values.data(), values.size());
  reduce(how, operand, values.data(), values.data(), values.size());
}

bool local_memory::try_update_in_place(const effect& how, const run& place, const std::byte* operand,
                                       std::byte* result) const {
  std::byte* values = displaced(owner_.base, place.displacement);
  const auto size = static_cast<std::size_t>(place.length);
  if (owner_.is_mapped) {
    update_in_place(how, {values, size}, operand, result);
    return true;
  }
  check(guard_copy([&](const shm::peer_memory& memory) {
    values = memory.mapped(reinterpret_cast<std::uint64_t>(values), size);
    if (values != nullptr) update_in_place(how, {values, size}, operand, result);
    return shm::copy_result::copied;
  }));
  return values != nullptr;
}

/// The result is written last, so it may share memory with the operand.
void local_memory::update(const effect& how, const piece& part, const std::byte* operand,
                          std::byte* result) const {
  const scratch staging = scratch_bytes(2 * part.size);
  std::byte *const old = staging.view().base, *const fresh = old + part.size;
  read(part, old);
  if (how.what == action::compare_and_swap) {
    if (std::memcmp(old, operand + part.size, part.size) == 0) write(part, operand);
  } else if (how.op == basic_op::replace) {
    write(part, operand);
  } else {
    reduce(how, operand, old, fresh, part.size);
    write(part, fresh);
  }
  if (how.fetches) move_bytes(result, old, part.size);
}

void local_memory::read(const piece& part, std::byte* into) const {
  if (!owner_.is_mapped) {
    return check(guard_copy([&](const shm::peer_memory& memory) {
      return memory.gather(owner_.base, part.runs, {into, part.size});
    }));
  }
  for (const run& next : part.runs) {
    move_bytes(into, displaced(owner_.base, next.displacement), next.length);
    into += next.length;
  }
}

void local_memory::write(const piece& part, const std::byte* from) const {
  if (!owner_.is_mapped) {
    return check(guard_copy([&](const shm::peer_memory& memory) {
      return memory.scatter(owner_.base, part.runs, {from, part.size});
    }));
  }
  for (const run& next : part.runs) {
    move_bytes(displaced(owner_.base, next.displacement), from, next.length);
    from += next.length;
  }
}

bool local_memory::peek(std::uint64_t address, std::span<std::byte> into) const {
  const auto result = guard_copy([&](const shm::peer_memory& memory) { return memory.read(address, into); });
  if (result == shm::copy_result::faulted) return false;
  check(result);
  return true;
}

/// `copy_target` is a hazard pointer. A member that frees its window early gives the memory back to its
/// program, so it must wait for the copies under way (fault rule 1).
template <class Copy>
shm::copy_result local_memory::guard_copy(Copy copy) const {
  holder_word& copy_target = members_.own().control->copy_target;
  const shm::peer_memory* memory =
      owner_.has_ended ? nullptr : members_.comm().peer_at(target_).get_channel().memory();
  copy_target = as_holder(target_);
  const shm::copy_result result =
      owner_.has_ended || owner_.control->is_closed ? shm::copy_result::vanished : copy(*memory);
  copy_target = 0;
  if (owner_.control->is_closed) members_.wake(target_);
  return result;
}

void local_memory::stop_incoming_copies(const window_members& members) {
  members.own().control->is_closed = true;
  members.own().control->has_left = !members.comm().is_revoked();
  for (int rank = 0; rank < members.size(); ++rank) {
    if (!members.is_local(rank)) continue;
    members.wake(rank);
    const member& other = members[rank];
    members.wait_until(
        [&] { return other.has_ended || other.control->copy_target != as_holder(members.self()); });
  }
}

void local_memory::check(shm::copy_result result) const {
  switch (result) {
    case shm::copy_result::copied: return;
    case shm::copy_result::faulted:
      fail(error_class::buffer,
           "the buffer, or the window of rank {}, is not all in the memory of its process", target_);
    case shm::copy_result::denied:
      fail(error_class::other, "the kernel no longer lets this process reach the memory of rank {}", target_);
    case shm::copy_result::vanished:
      // Only a supervisor declares a death.
      members_.wait_until([&] { return members_.is_gone(target_) || members_.is_revoked(); });
      members_.fail_for(target_);
  }
}

}  // namespace troupe::rma
