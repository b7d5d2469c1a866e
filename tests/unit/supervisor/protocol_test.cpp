// The supervisors' part in fault rules 2, 11 to 14 and 16 to 18.
#include <boost/test/unit_test.hpp>
#include <set>

#include "actors/protocol/codec.hpp"
#include "tests/unit/supervisor/simulated_tree.hpp"

using namespace troupe;
using namespace troupe::protocol;
using test::simulated_tree;

namespace {

constexpr context_id context{8};

contribution part_of(const simulated_tree& tree, int rank, std::uint64_t round = 0) {
  return {context, round, tree.world, static_cast<std::uint32_t>(tree.world.size()), ~(1U << rank)};
}

/// The survivors finalize and exit. Gives the job's status, which a replay of the journal must give too.
int finish(simulated_tree& tree, fault_policy policy, int code = 0) {
  tree.wait();
  for (int rank = 0; rank < std::ssize(tree.world); ++rank) {
    if (tree.alive(rank)) tree.say(rank, finalizing{});
  }
  tree.settle();
  for (int rank = 0; rank < std::ssize(tree.world); ++rank) {
    if (tree.alive(rank)) BOOST_TEST(tree.received<released>(rank).size() == 1U);
    tree.end(rank, progress::finalized, {code});
  }
  tree.settle();
  BOOST_TEST(tree.job.over());
  supervisor::job_state replay;
  for (const auto& news : tree.journal) replay.apply(news);
  BOOST_TEST(replay.exit_status(policy) == tree.job.exit_status());
  return tree.job.exit_status();
}

/// By round and member, the failures that the member knew when it entered.
using entry_knowledge = std::map<std::uint64_t, std::map<process_id, std::vector<down>>>;

void check_decisions(const simulated_tree& tree, int rank, const entry_knowledge& known_on_entry) {
  std::set<process_id> known_dead;
  for (const auto& message : tree.inboxes[rank]) {
    if (const auto* notice = std::get_if<down>(&message))
      BOOST_TEST(known_dead.insert(notice->process).second);
    const auto* result = std::get_if<decision>(&message);
    if (result == nullptr) continue;
    std::uint32_t absent_bits = ~0U << tree.world.size();
    for (const process_id id : result->absent) absent_bits |= 1U << tree.rank_of(id);
    BOOST_TEST(result->low_flag == absent_bits);
    BOOST_TEST(result->acknowledged == result->absent.empty());
    const std::set failed(result->failed.begin(), result->failed.end());
    BOOST_TEST(std::ranges::includes(known_dead, failed));
    for (const auto& [member, notices] : known_on_entry.at(result->round)) {
      if (std::ranges::count(result->absent, member) > 0) continue;
      for (const down& notice : notices) BOOST_TEST(failed.contains(notice.process));
    }
  }
}

void agree_under_fire(unsigned seed) {
  constexpr int ranks = 9, rounds = 3;
  simulated_tree tree(ranks, 3, fault_policy::go_on, seed);
  tree.attach_all();
  std::vector<int> entered(ranks);
  entry_knowledge known_on_entry;
  const auto contribute = [&](int rank) {
    if (!tree.alive(rank) || entered[rank] == rounds) return;
    known_on_entry[entered[rank]][tree.world[rank]] = tree.received<down>(rank);
    tree.say(rank, part_of(tree, rank, entered[rank]++));
  };
  for (int turn = 0; turn < 150; ++turn) {
    const int rank = tree.random() % ranks, dice = tree.random() % 100;
    if (dice < 3 && rank != 0) tree.kill(rank);
    if (dice == 3) tree.lose_host(1 + rank % 2);
    if (dice < 40) contribute(rank);
    if (dice >= 40) tree.step();
  }
  for (int turn = 0; turn < ranks * rounds; ++turn) contribute(turn % ranks);
  tree.settle();
  BOOST_TEST(tree.received<decision>(0).size() == std::size_t{rounds});
  for (int rank = 0; rank < ranks; ++rank) {
    if (!tree.alive(rank)) continue;
    BOOST_TEST((encode(tree.received<decision>(rank)).bytes == encode(tree.received<decision>(0)).bytes));
    check_decisions(tree, rank, known_on_entry);
  }
  BOOST_TEST(finish(tree, fault_policy::go_on) == 0);
}

}  // namespace

BOOST_AUTO_TEST_CASE(all_survivors_decide_alike_whoever_dies_when) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) { agree_under_fire(seed); }
  }
}

BOOST_AUTO_TEST_CASE(an_agreement_keeps_the_groups_apart_and_needs_every_acknowledgement) {
  simulated_tree tree(4, 2, fault_policy::go_on);
  tree.attach_all();
  tree.kill(3);
  for (const std::uint64_t round : {0, 1}) {
    for (const int rank : {0, 1, 2}) {
      contribution part{context, round, tree.world, 2, ~(1U << rank), {tree.world[3]}};
      if (round == 0 && rank == 1) part.acknowledged.clear();
      tree.say(rank, part);
    }
  }
  tree.settle();
  const auto results = tree.received<decision>(2);
  BOOST_REQUIRE(results.size() == 2);
  BOOST_TEST((results[0].low_flag == ~3U && results[0].high_flag == ~4U));
  BOOST_TEST((!results[0].acknowledged && results[1].acknowledged));
}

BOOST_AUTO_TEST_CASE(a_member_in_finalize_is_absent_from_an_agreement) {
  simulated_tree tree(2, 1, fault_policy::automatic);
  tree.attach_all();
  tree.say(0, part_of(tree, 0));
  tree.say(1, finalizing{});
  tree.settle();
  BOOST_TEST((tree.received<decision>(0).at(0).absent == std::vector{tree.world[1]}));
  BOOST_TEST(tree.received<released>(1).empty());
}

BOOST_AUTO_TEST_CASE(a_late_rank_learns_of_a_death_and_a_revocation_once) {
  simulated_tree tree(4, 2, fault_policy::go_on);
  for (const int rank : {0, 1}) {
    tree.attach(rank);
    tree.say(rank, protocol::revoke{context, tree.world});
  }
  tree.kill(0);
  tree.settle();
  for (const int rank : {2, 3}) {
    BOOST_TEST(tree.attach(rank).earlier_failures.size() == 1U);
    BOOST_TEST((tree.inboxes[rank].size() == 1 && tree.received<revoked>(rank).size() == 1));
  }
}

BOOST_AUTO_TEST_CASE(an_ordinary_end_is_not_told_to_those_that_have_finalized) {
  simulated_tree tree(6, 2, fault_policy::automatic);
  tree.attach_all();
  BOOST_TEST(finish(tree, fault_policy::automatic, 3) == 3);
  for (int rank = 0; rank < 6; ++rank) BOOST_TEST(tree.received<down>(rank).empty());
  BOOST_TEST(tree.lines.empty());
}

BOOST_AUTO_TEST_CASE(an_end_before_init_is_a_failure_once_another_rank_uses_mpi) {
  simulated_tree tree(2, 2, fault_policy::automatic);
  tree.end(0, progress::never_used, {0});
  tree.wait();
  BOOST_TEST((tree.lines.empty() && tree.alive(1)));
  tree.attach(1);
  tree.wait();
  BOOST_TEST((tree.job.over() && tree.job.exit_status() == 1));
  BOOST_TEST(tree.lines ==
             std::vector<std::string>{"rank 0 on host0 (pid 100) exited with status 0 before MPI_Init"});
}

BOOST_AUTO_TEST_CASE(a_death_is_survived_only_if_it_is_tolerated_and_noticed) {
  const auto status = [](fault_policy policy, bool tolerates, bool notices) {
    simulated_tree tree(3, 2, policy);
    tree.attach_all();
    tree.kill(1);
    tree.settle();
    if (tolerates && tree.alive(0)) tree.say(0, tolerant{});
    tree.wait();
    if (notices && tree.alive(0)) tree.say(0, reported{{tree.world[1]}});
    BOOST_TEST(tree.received<down>(0).size() == (tree.alive(0) ? 1U : 0U));
    BOOST_TEST(tree.lines.size() == 1U);
    return finish(tree, policy);
  };
  BOOST_TEST(status(fault_policy::automatic, false, true) == 137);
  BOOST_TEST(status(fault_policy::automatic, true, false) == 137);
  BOOST_TEST(status(fault_policy::automatic, true, true) == 0);
  BOOST_TEST(status(fault_policy::go_on, false, false) == 0);
  BOOST_TEST(status(fault_policy::stop, true, true) == 137);
}

BOOST_AUTO_TEST_CASE(aborts_of_the_world_give_one_message_and_their_code) {
  for (const auto& [code, status] : {std::pair{7, 7}, {0, 0}, {256, 1}, {-1, 255}}) {
    simulated_tree tree(4, 2, fault_policy::go_on);
    tree.attach_all();
    for (const int rank : {1, 2, 3}) tree.say(rank, protocol::abort{std::nullopt, code, "why"});
    BOOST_TEST(finish(tree, fault_policy::go_on) == status);
    BOOST_TEST(tree.lines.size() == 1U);
  }
}

BOOST_AUTO_TEST_CASE(an_abort_of_a_group_is_deaths_to_the_others) {
  simulated_tree tree(3, 2, fault_policy::go_on);
  tree.attach_all();
  tree.say(1, protocol::abort{{{tree.world[1], tree.world[2]}}, 7, "why"});
  BOOST_TEST(finish(tree, fault_policy::go_on) == 0);
  BOOST_TEST((tree.received<down>(0).size() == 2 && tree.lines.size() == 1));
}

BOOST_AUTO_TEST_CASE(of_two_ranks_that_suspect_each_other_one_is_killed) {
  simulated_tree tree(2, 2, fault_policy::go_on);
  tree.attach_all();
  tree.say(0, suspect{tree.world[1]});
  tree.say(1, suspect{tree.world[0]});
  tree.wait();
  BOOST_TEST(tree.alive(0) != tree.alive(1));
}
