// One put, get, accumulate or atomic operation, and the pieces of bounded size in which it is carried out.
#pragma once

#include <span>

#include "model/datatype/buffer.hpp"
#include "model/reduction/reduction.hpp"

namespace troupe::rma {

enum class action : std::uint8_t { put, get, update, compare_and_swap };

/// What an access does to the target's bytes.
struct effect {
  action what;
  bool fetches = false;
  basic_op op = basic_op::replace;
  /// Pieces hold whole elements of this type.
  basic_type element = basic_type::byte_;

  [[nodiscard]] bool is_atomic() const { return what >= action::update; }
  /// The operand of a swap is the new value, and then the one to compare with.
  [[nodiscard]] std::size_t operand_size(std::size_t target_bytes) const {
    if (what == action::compare_and_swap) return 2 * target_bytes;
    return what == action::get || op == basic_op::no_op ? 0 : target_bytes;
  }
};

/// The target buffer of an access: items in the window of `rank`.
struct target_buffer {
  int rank;
  std::int64_t displacement;
  std::int64_t count;
  const datatype* type;

  [[nodiscard]] buffer at(std::byte* base) const { return {base, count, type}; }
  [[nodiscard]] std::size_t size() const { return at(nullptr).size(); }
};

struct access {
  effect how;
  const target_buffer& target;
  /// How many of the target buffer's packed bytes are accessed.
  std::size_t size;
  /// Each is null unless the effect needs it.
  const buffer* operand;
  const buffer* result;

  // These check that the buffers suit each other.
  static access put(const buffer& from, const target_buffer& to) {
    check_fit(from.size(), to.size(), "origin", "target");
    return {{action::put}, to, from.size(), &from, nullptr};
  }
  static access get(const target_buffer& from, const buffer& into) {
    check_fit(from.size(), into.size(), "target", "origin");
    return {{action::get, true}, from, from.size(), nullptr, &into};
  }
  /// `result` may be null. With `no_op`, the operand is ignored.
  static access accumulate(const buffer& operand, const buffer* result, const target_buffer& target,
                           const reduction& op) {
    const std::optional<basic_op> basic = op.basic();
    const auto is_like_target = [&](const buffer& data) {
      return data.type == target.type && data.count == target.count;
    };
    if (!basic || basic == basic_op::no_op || !target.type->is_predefined() || target.count == 0 ||
        !is_like_target(operand) || (result != nullptr && !is_like_target(*result)))
      return unusual_accumulate(operand, result, target, op);
    op.check(*target.type);
    return {{action::update, result != nullptr, *basic, target.type->content().basic},
            target,
            operand.size(),
            &operand,
            result};
  }
  static access compare_and_swap(const buffer& operand, const buffer& result, const target_buffer& target);

private:
  static access unusual_accumulate(const buffer& operand, const buffer* result, const target_buffer& target,
                                   const reduction& op);
  static void check_fit(std::size_t size, std::size_t room, const char* source, const char* destination) {
    if (size > room) refuse_fit(size, room, source, destination);
  }
  [[noreturn, gnu::cold]] static void refuse_fit(std::size_t size, std::size_t room, const char* source,
                                                 const char* destination);
};

/// Some of an access's bytes, as runs from the base of the target's window.
struct piece {
  std::span<const run> runs;
  std::size_t size;
  /// Where the piece starts among the access's packed bytes.
  std::size_t offset = 0;
};

std::size_t size_of(std::span<const run> runs);

class piece_cutter {
public:
  /// `start` is the access's displacement in bytes.
  piece_cutter(const access& whole, std::int64_t start, std::size_t largest, std::size_t most_runs);

  /// The next piece, which is valid until the next call, or an empty one at the end.
  piece next();

private:
  std::span<run> list(std::size_t size);

  layout shape_;
  std::size_t size_, element_size_, largest_;
  std::size_t done_ = 0;
  scratch runs_;
};

}  // namespace troupe::rma
