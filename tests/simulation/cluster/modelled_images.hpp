// The hosts' stores of process images, in which an image is one number.
#pragma once

#include "tests/simulation/cluster/cluster.hpp"

namespace troupe::simulation {

class modelled_images {
public:
  /// `object` hears of each order that names an image which is not there.
  modelled_images(cluster& all, std::function<void(const std::string&)> object)
      : all_(all), object_(std::move(object)) {}

  void add(const host& node, protocol::attempt_number checkpoint, process_id original,
           std::uint64_t content) {
    by_host_[node.place][{checkpoint, original}] = content;
  }
  /// For the process `id` of a launch.
  std::uint64_t read(const host& node, const protocol::launch_origin& origin, process_id id);

  void on(host& node, const protocol::copy_images& order);
  void on(host& node, protocol::keep_images order);

  /// That a host takes for one step of a checkpoint or a rollback.
  duration some_time() { return all_.time.random.up_to(duration(4ms)); }

private:
  using store = std::map<std::pair<protocol::attempt_number, process_id>, std::uint64_t>;

  cluster& all_;
  std::function<void(const std::string&)> object_;
  std::map<host_index, store> by_host_;
};

}  // namespace troupe::simulation
