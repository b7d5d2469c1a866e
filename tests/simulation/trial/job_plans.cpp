#include "tests/simulation/trial/job_plans.hpp"

namespace troupe::simulation {

job_plan any_job(random_source& random, int most_ranks) {
  using enum protocol::fault_policy;
  job_plan plan{.settings = {.on_death = random.one_in(30)  ? stop
                                         : random.one_in(2) ? automatic
                                                            : go_on,
                             .failure_timeout_ms = 3000},
                .map_by = random.one_in(4) ? spawner::mapping::node : spawner::mapping::slot,
                .has_login_host = random.one_in(4),
                .cores = random.between(1, 4),
                .delays = {.within_a_host = random.up_to(300us), .between_hosts = 10us + random.up_to(5ms)}};
  const int third = most_ranks / 3;
  const int hosts = random.one_in(4) ? random.between(third + 1, 2 * third) : random.between(1, third);
  for (int host = 0; host < hosts; ++host)
    plan.ranks_on_hosts.push_back(hosts == 1 ? random.between(2, 2 * third)
                                             : random.between(1, most_ranks / hosts));
  if (random.one_in(2)) plan.settings.fan_out = random.between(1, 2);
  return plan;
}

route_limits any_route_limits(random_source& random) {
  const std::size_t eager = 64 + random.up_to(8192);
  return {{eager, std::max<std::size_t>(eager, 1024)}, 1 + random.up_to(64)};
}

}  // namespace troupe::simulation
