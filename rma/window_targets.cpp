#include "rma/window_targets.hpp"

#include <boost/container/small_vector.hpp>

namespace troupe::rma {
namespace {

using small_list = boost::container::small_vector<int, 16>;

}  // namespace

remote_link& window_targets::link_to(int rank) {
  std::unique_ptr<remote_link>& link = targets_[rank].link;
  if (!link) link = std::make_unique<remote_link>(members_, rank);
  return *link;
}

offer_batch& window_targets::offers_to(int rank) {
  std::unique_ptr<offer_batch>& offers = targets_[rank].offers;
  if (!offers) offers = std::make_unique<offer_batch>(members_, rank);
  return *offers;
}

[[gnu::noinline]] void window_targets::add_to_list(int rank) {
  listed_.push_back(rank);
  targets_[rank].is_listed = true;
}

error_class window_targets::complete(int rank, bool origin_only) {
  target_state& state = targets_[rank];
  complete_offers(rank);
  const error_class result = state.link     ? state.link->finish(origin_only)
                             : state.offers ? state.offers->take_error()
                                            : error_class::success;
  const bool was_accessed = origin_only ? state.is_accessed : std::exchange(state.is_accessed, false);
  return was_accessed && members_.is_gone(rank) ? error_class::proc_failed : result;
}

first_error window_targets::complete_all(bool origin_only) {
  first_error first;
  // Other threads may change the list during a wait.
  const bool may_wait = has_remote_ || expects_offers_;
  const small_list copy = may_wait ? small_list(listed_.begin(), listed_.end()) : small_list();
  for (const int rank : may_wait ? std::span<const int>(copy.data(), copy.size()) : listed_)
    first.note(complete(rank, origin_only), rank);
  std::erase_if(listed_, [&](int rank) {
    target_state& state = targets_[rank];
    state.is_listed = state.is_accessed || (state.link && !state.link->is_idle());
    return !state.is_listed;
  });
  return first;
}

}  // namespace troupe::rma
