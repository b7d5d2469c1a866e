// The target's half of offers.hpp.
#include "rma/local/local_memory.hpp"
#include "rma/local/offers.hpp"

namespace troupe::rma {

offer_server::offer_server(const window_members& members) : members_(members) {
  members.comm().owner().messages().offer_handlers()[members.comm().context()] = this;
}

offer_server::~offer_server() {
  members_.comm().owner().messages().offer_handlers().erase(members_.comm().context());
}

void offer_server::on_offer(const packet_header& header, std::span<const std::byte> commands) {
  const int origin = header.source;
  peer& sender = members_.comm().peer_at(origin);
  if (sender.has_ended() || members_.is_revoked()) return;
  const control_block& own = members_.own().control;
  shm::offer_box& box = sender.page().offers;
  const auto number = static_cast<std::uint32_t>(header.tag);

  // Whoever breaks a dead origin's lock drops the origin first, and then looks whether it is being served.
  own->served_origin = as_holder(origin);
  if (std::uint32_t open = number - 1;
      !own.dropped_origins().contains(origin) && box.settled.compare_exchange_strong(open, number)) {
    const auto executed = static_cast<std::uint32_t>(execute(commands, box.fetched.data()));
    box.answered.store({number, executed}, std::memory_order_release);
  } else {
    own.stale_offers().remove(origin);
  }
  own->served_origin = 0;
  if (own.dropped_origins().contains(origin)) epoch_lock(members_, members_.self()).wake_waiters();
}

std::size_t offer_server::execute(std::span<const std::byte> commands, std::byte* fetched) const {
  const local_memory memory(members_, members_.self());
  std::size_t done = 0;
  while (done < commands.size()) {
    const command_view next(commands.subspan(done));
    if (!memory.try_apply(next.head.how, next.part(), next.operand(), fetched)) break;
    fetched += next.head.fetched_size();
    done += next.head.footprint();
  }
  return done;
}

}  // namespace troupe::rma
