#include "tests/simulation/cluster/modelled_images.hpp"

namespace troupe::simulation {

std::uint64_t modelled_images::read(const host& node, const protocol::launch_origin& origin, process_id id) {
  const store& held = by_host_[node.place];
  const auto image = held.find({origin.checkpoint, origin.original_of(id)});
  if (image != held.end()) return image->second;
  object_(describe(id) + " is restored where its image is not");
  return 0;
}

void modelled_images::on(host& node, const protocol::copy_images& order) {
  const store& held = by_host_[node.place];
  store copies;
  for (const process_id original : order.originals) {
    const auto image = held.find({order.checkpoint, original});
    if (image == held.end()) return object_(node.name + " is to copy an image that it lacks");
    copies.insert(*image);
  }
  host& receiver = all_.hosts[order.to_host];
  receiver.after(some_time(), [this, &node, &receiver, order, copies] {
    if (!node.is_alive())
      return receiver.report(protocol::step_failed{order.attempt, {}, "a copy broke off"});
    by_host_[receiver.place].insert(copies.begin(), copies.end());
    receiver.report(protocol::images_stored{order.attempt, order.originals});
  });
}

void modelled_images::on(host& node, protocol::keep_images order) {
  std::erase_if(by_host_[node.place], [&](const auto& image) {
    return image.first.first != order.checkpoint && image.first.first <= order.latest_attempt;
  });
}

}  // namespace troupe::simulation
