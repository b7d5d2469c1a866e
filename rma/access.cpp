#include "rma/access.hpp"

#include <algorithm>

#include "model/error.hpp"

namespace troupe::rma {
namespace {

/// Programs mix names for one kind of number, such as MPI_LONG and MPI_INT64_T, and no harm comes of it.
void check_alike(const buffer& data, const target_buffer& target, const char* name) {
  if (data.type == target.type || data.size() == 0 || target.size() == 0) return;
  const auto own = data.type->sole_basic_type(), wanted = target.type->sole_basic_type();
  if (!own) fail(error_class::type, "the {}'s datatype mixes basic types", name);
  const basic_traits &left = traits_of(*own), &right = traits_of(*wanted);
  const auto is_integral = [](const basic_traits& traits) { return traits.format < number_format::real16; };
  if (left.size != right.size || (left.format != right.format && !(is_integral(left) && is_integral(right))))
    fail(error_class::type, "the {} holds {}, but the target {}", name, name_of(*own), name_of(*wanted));
}

}  // namespace

std::size_t size_of(std::span<const run> runs) {
  std::size_t size = 0;
  for (const run& part : runs) size += part.length;
  return size;
}

void access::refuse_fit(std::size_t size, std::size_t room, const char* source, const char* destination) {
  fail(error_class::truncate, "the {} has {} bytes, but the {} buffer holds {}", source, size, destination,
       room);
}

access access::unusual_accumulate(const buffer& operand, const buffer* result, const target_buffer& target,
                                  const reduction& op) {
  if (!op.basic()) fail(error_class::op, "only the predefined operations can be used on a window");
  const auto element = target.type->sole_basic_type();
  if (!element) fail(error_class::type, "the target's datatype mixes basic types");
  const effect how{action::update, result != nullptr, *op.basic(), *element};
  if (how.op == basic_op::no_op && !how.fetches)
    fail(error_class::op, "MPI_NO_OP is only for operations that fetch");
  // Programs give any type with a count of 0.
  if (target.size() > 0) op.check(*target.type);

  if (how.fetches) {
    check_alike(*result, target, "result");
    check_fit(target.size(), result->size(), "target", "result");
  }
  if (how.op == basic_op::no_op) return {how, target, target.size(), nullptr, result};
  check_alike(operand, target, "origin");
  check_fit(operand.size(), target.size(), "origin", "target");
  return {how, target, operand.size(), &operand, result};
}

access access::compare_and_swap(const buffer& operand, const buffer& result, const target_buffer& target) {
  const basic_type element = target.type->content().basic;
  using enum type_family;
  if (const type_family family = traits_of(element).family;
      family != integer && family != logical && family != byte)
    fail(error_class::type, "{} cannot be compared: it is not an integer, a logical or a byte",
         name_of(element));
  return {
      {action::compare_and_swap, true, basic_op::replace, element}, target, target.size(), &operand, &result};
}

piece_cutter::piece_cutter(const access& whole, std::int64_t start, std::size_t largest,
                           std::size_t most_runs)
    : shape_(whole.target.type->shape(whole.target.count)),
      size_(whole.size),
      element_size_(traits_of(whole.how.element).size),
      largest_(largest - largest % element_size_),
      runs_(std::min(most_runs, size_) * sizeof(run), predefined(basic_type::byte_)) {
  shape_.displacement += start;
}

std::span<run> piece_cutter::list(std::size_t size) {
  const buffer room = runs_.view();
  return list_runs(shape_, done_, size, {reinterpret_cast<run*>(room.base), room.size() / sizeof(run)});
}

piece piece_cutter::next() {
  if (done_ == size_) return {};
  std::span<run> runs = list(std::min(size_ - done_, largest_));
  std::size_t size = size_of(runs);
  // The list may be full in the middle of a pair that has a gap.
  if (size % element_size_ != 0) runs = list(size -= size % element_size_);
  return {runs, size, std::exchange(done_, done_ + size)};
}

}  // namespace troupe::rma
