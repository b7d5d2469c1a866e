#include "healing/recovery_plan.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <random>
#include <set>

using namespace troupe;
using namespace troupe::healing;

namespace {

std::vector<process_id> processes_on(const std::vector<std::uint32_t>& hosts) {
  std::vector<process_id> processes;
  processes.reserve(hosts.size());
  for (const std::uint32_t host : hosts) processes.push_back(make_process_id(1, host, processes.size() + 1));
  return processes;
}

using held_parts = std::vector<std::vector<part_label>>;

void add_checkpoint(held_parts& held, const holder_table& holders, std::uint64_t number,
                    std::uint64_t attempt = 1) {
  held.resize(holders.size());
  for (const auto& each : holders) {
    for (const int holder : each)
      held[holder].push_back({number, attempt, 0, each[0], static_cast<int>(holders.size())});
  }
}

}  // namespace

BOOST_AUTO_TEST_CASE(copies_go_to_as_many_hosts_as_there_are) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<std::uint32_t> hosts(1 + random() % 12);
    const auto choices = 1 + random() % 4;
    std::ranges::generate(hosts, [&] { return random() % choices; });
    const std::size_t copies = random() % 4;
    for (int rank = 0; const auto& holders : choose_holders(processes_on(hosts), static_cast<int>(copies))) {
      std::set<std::uint32_t> used;
      for (const int holder : holders) used.insert(hosts[holder]);
      BOOST_TEST(holders[0] == rank++);
      BOOST_TEST(holders.size() == used.size());
      BOOST_TEST(used.size() == std::min(copies + 1, std::set(hosts.begin(), hosts.end()).size()));
    }
  }
}

BOOST_AUTO_TEST_CASE(equal_hosts_share_the_copies_equally) {
  held_parts held;
  add_checkpoint(held, choose_holders(processes_on({0, 1, 2, 0, 1, 2, 0, 1, 2}), 2), 1);
  for (const auto& parts : held) BOOST_TEST(parts.size() == 3U);
}

BOOST_AUTO_TEST_CASE(a_plan_gives_every_holder_its_parts_or_names_the_lost) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 500; ++trial) {
    held_parts held;
    add_checkpoint(held, choose_holders(processes_on({0, 0, 1, 1, 2, 2}), 1), 5);
    std::set<int> surviving;
    for (auto& parts : held) {
      if (random() % 3 == 0) parts.clear();
      for (const part_label& label : parts) surviving.insert(label.rank);
    }
    const holder_table holders = choose_holders(processes_on({0, 0, 0, 0, 2, 2}), 1);
    const recovery_plan plan = plan_recovery(held, holders, true);
    BOOST_TEST(plan.lost.size() == 6 - surviving.size());
    BOOST_TEST(plan.checkpoint.number == (surviving.size() == 6 ? 5U : 0U));
    if (surviving.size() < 6) continue;
    for (const auto& [part, from, to] : plan.deliveries) {
      BOOST_TEST(std::ranges::count(held[from], part, &part_label::rank) == 1);
      held[to].push_back({.rank = part});
    }
    for (const auto& each : holders) {
      for (const int holder : each)
        BOOST_TEST(std::ranges::count(held[holder], each[0], &part_label::rank) == 1);
    }
  }
}

BOOST_AUTO_TEST_CASE(parts_of_different_attempts_make_no_checkpoint) {
  const holder_table holders = choose_holders(processes_on({0, 0}), 1);
  held_parts held;
  add_checkpoint(held, holders, 4);
  held[0].push_back({5, 1, 0, 0, 2});
  held[1].push_back({5, 2, 0, 1, 2});
  BOOST_TEST(plan_recovery(held, holders, true).checkpoint.number == 4U);
}

BOOST_AUTO_TEST_CASE(a_first_checkpoint_that_is_cut_short_is_no_loss) {
  const recovery_plan plan =
      plan_recovery({{{1, 1, 0, 0, 2}}, {}}, choose_holders(processes_on({0, 0}), 1), false);
  BOOST_TEST((plan.checkpoint.number == 0 && plan.lost.empty()));
}

BOOST_AUTO_TEST_CASE(a_smaller_job_inherits_every_part_once) {
  const held_parts held{{{3, 1, 0, 0, 3}, {3, 1, 0, 1, 3}}, {{3, 1, 0, 2, 3}}};
  const recovery_plan plan = plan_recovery(held, choose_holders(processes_on({0, 1}), 1), true);
  BOOST_TEST(plan.checkpoint.ranks == 3);
  BOOST_TEST_REQUIRE(plan.deliveries.size() == 2U);
  for (const auto& [part, from, to] : plan.deliveries) BOOST_TEST((to == part % 2 && from != to));
}
