// The algorithms for ranks with a core each, on a machine that may have few cores.
#include "model/collective_algorithms.hpp"
#include "tests/support/many_cores.hpp"

using namespace troupe::test;

BOOST_AUTO_TEST_SUITE(collectives_on_many_cores)

BOOST_AUTO_TEST_CASE(match_the_reference) {
  play_on_many_cores({"collectives", "teams_of_every_size_match_the_reference"}, 9);
  play_on_many_cores({"collectives", "two_groups_match_the_reference"}, 5);
}

// Each job names the next algorithm of every collective.
BOOST_AUTO_TEST_CASE(each_algorithm_that_a_setting_names_matches_the_reference) {
  using namespace troupe;
  const std::pair<std::string, std::span<const std::string_view>> settings[] = {
      {"barrier", barrier_algorithms},
      {"bcast", bcast_algorithms},
      {"reduce", reduce_algorithms},
      {"allreduce", allreduce_algorithms},
      {"reduce-scatter", reduce_scatter_algorithms},
      {"gather", gather_algorithms},
      {"scatter", scatter_algorithms},
      {"allgather", allgather_algorithms},
      {"alltoall", alltoall_algorithms}};
  for (std::size_t turn = 1; turn < allgather_algorithms.size(); ++turn) {
    command flags;
    for (const auto& [name, algorithms] : settings)
      flags.push_back("--" + name + "-algorithm=" + std::string(algorithms[turn % algorithms.size()]));
    play_on_many_cores({"collectives", "all_collectives_match_the_reference"}, 5, 0, flags);
  }
}

BOOST_AUTO_TEST_CASE(keep_the_rules) {
  play_on_many_cores({"collective_rules", "a_barrier_holds_everyone_for_the_last"}, 5);
  play_on_many_cores({"collective_rules", "every_rank_gets_the_same_bits_every_time"}, 7);
  play_on_many_cores(
      {"collective_rules", "the_bits_do_not_depend_on_the_form_or_the_age_of_the_communicator"}, 5);
  play_on_many_cores({"collective_rules", "a_root_may_run_far_ahead_of_a_late_rank"}, 4);
  play_on_many_cores({"collective_rules", "a_death_at_any_instant_gives_right_data_or_an_error"}, 6, 1);
}

BOOST_AUTO_TEST_SUITE_END()
