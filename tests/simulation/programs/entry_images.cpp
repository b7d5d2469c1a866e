#include "tests/simulation/programs/entry_images.hpp"

namespace troupe::simulation {

void entry_images::on_launch(host& node, const protocol::launch& order) {
  const auto spares = std::exchange(hosts_[node.place], {order}).spares;
  if (spares &&
      (spares->processes != order.processes || spares->origin.checkpoint != order.origin.checkpoint))
    checker_.object(node.name, "the next launch uses the spares, unless they were dropped");
  if (order.origin.checkpoint == 0) return;
  check_images(node, order);
  restored_.insert(order.processes.begin(), order.processes.end());
  if (!all_.time.random.one_in(50)) return;
  // As troupe-restore does when it refuses.
  process& refused = *all_.processes.at(order.processes[0]);
  checker_.excuse_death(refused.id);
  refused.exit({.code = 1});
}

void entry_images::on_spares(host& node, const protocol::launch& order) {
  if (std::exchange(hosts_[node.place].spares, order))
    checker_.object(node.name, "a rank has one spare at most");
  check_images(node, order);
}

void entry_images::check_images(const host& node, const protocol::launch& order) {
  for (std::size_t index = 0; const process_id id : order.processes) {
    if (std::cmp_not_equal(images_.read(node, order.origin, id), order.ranks[index++].rank))
      checker_.object(describe(id), "a rank is restored from its own image");
  }
}

void entry_images::on_restored(process& child) {
  host_state& host = hosts_[child.place];
  if (++host.restored == host.launch.processes.size())
    child.parent.report(
        protocol::ranks_restored{host.launch.origin.epoch, static_cast<std::uint32_t>(host.restored)});
}

void entry_images::report_soon(host& node, protocol::checkpoint_report news) {
  node.after(images_.some_time(), [&node, news = std::move(news)] { node.report(news); });
}

void entry_images::on(host& node, protocol::capture_ranks order) {
  if (all_.time.random.one_in(20))
    return node.report(
        protocol::step_failed{order.attempt, {}, "it has an obstacle", all_.time.random.one_in(2)});
  const protocol::launch& launch = hosts_[node.place].launch;
  for (std::size_t index = 0; const process_id id : launch.processes) {
    if (!all_.processes.at(id)->is_alive()) return;
    images_.add(node, order.attempt, id, launch.ranks[index++].rank);
  }
  node.report(protocol::ranks_captured{order.attempt});
  report_soon(node, protocol::images_stored{order.attempt, launch.processes});
}

void entry_images::on(host& node, protocol::clear_host order) {
  hosts_[node.place].spares.reset();
  report_soon(node, protocol::step_done{order.attempt});
}

}  // namespace troupe::simulation
