#include "rma/range_checker.hpp"

#include "rma/commands.hpp"

namespace troupe::rma {

void range_checker::refuse_range(const target_buffer& where) const {
  fail(error_class::rma_range, "the {} bytes at displacement {} are not all in the window of rank {}{}",
       where.size(), where.displacement, where.rank,
       attached_ ? "" : fmt::format(", which has {} bytes", members_[where.rank].size));
}

void range_checker::check_attached(const access& whole, std::int64_t start, const run& span) {
  const int rank = whole.target.rank;
  const region_map& regions =
      rank == members_.self() ? attached_->current() : mirrors_[rank].refreshed(members_, rank);
  if (regions.covers(span)) return;
  piece_cutter pieces(whole, start, whole.size, runs_per_command);
  for (piece part = pieces.next(); part.size > 0; part = pieces.next()) {
    if (!regions.covers(part.runs))
      fail(error_class::rma_range, "the {} bytes at {:#x} are not all in memory that rank {} has attached",
           whole.size, start, rank);
  }
}

}  // namespace troupe::rma
