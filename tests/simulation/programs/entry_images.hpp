// A model of the hosts' part in the images of troupe_heal. A process that is restored starts afresh, and goes
// straight to where its image was taken. The image holds only its rank.
#pragma once

#include "tests/simulation/cluster/modelled_images.hpp"
#include "tests/simulation/trial/invariant_checker.hpp"

namespace troupe::simulation {

class entry_images {
public:
  entry_images(cluster& all, invariant_checker& checker)
      : all_(all), checker_(checker), images_(all, [&](const std::string& problem) {
          checker.object(problem, "an image is where the job supervisor takes it to be");
        }) {}

  void on_launch(host& node, const protocol::launch& order);
  void on_spares(host& node, const protocol::launch& order);
  void receive(host& node, const protocol::checkpoint_order& order) {
    std::visit([&](const auto& held) { on(node, held); }, order);
  }

  [[nodiscard]] bool is_restored(process_id id) const { return restored_.contains(id); }
  /// It has come to where its image was taken.
  void on_restored(process& child);

private:
  struct host_state {
    protocol::launch launch;
    std::optional<protocol::launch> spares;
    std::size_t restored = 0;
  };

  void check_images(const host& node, const protocol::launch& order);
  void report_soon(host& node, protocol::checkpoint_report news);

  void on(host& node, protocol::hold_ranks order) { report_soon(node, protocol::ranks_held{order.attempt}); }
  void on(host& node, const protocol::drain_ranks& order) {
    report_soon(node, protocol::ranks_drained{order.attempt});
  }
  void on(host& node, protocol::capture_ranks order);
  void on(host& node, const protocol::one_of<protocol::copy_images, protocol::keep_images> auto& order) {
    images_.on(node, order);
  }
  void on(host& node, protocol::clear_host order);
  void on(host& node, protocol::drop_spares /*order*/) { hosts_[node.place].spares.reset(); }
  void on(host& /*node*/,
          const protocol::one_of<protocol::hold_images_locally, protocol::resume_ranks> auto& /*order*/) {}
  void on(host& node, protocol::copy_parts order) { node.copy_parts(order, images_.some_time()); }
  void on(host& node,
          const protocol::one_of<protocol::undo_changes, protocol::changes_logged> auto& /*order*/) {
    checker_.object(node.name, "troupe_heal has no undo log");
  }

  cluster& all_;
  invariant_checker& checker_;
  modelled_images images_;
  std::map<host_index, host_state> hosts_;
  std::set<process_id> restored_;
};

}  // namespace troupe::simulation
