// Messages and windows over UCX on an RDMA device.
#include <boost/test/unit_test.hpp>

#include "tests/support/job.hpp"

using namespace troupe::test;

namespace {

void play_over_rdma(const char* scenario, std::size_t survivors) {
  const ending result =
      run(mpiexec({"-H", "node1,node2", "--bind-to", "none", "--transport", "ucx", "--failure-timeout", "60",
                   "-x", "SCENARIO_WARM_UP=1", program("overlap"), scenario}));
  BOOST_TEST((result.status == 0 && occurrences(result.out, "PASS\n") == survivors),
             scenario << ": " << result);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(rdma)

BOOST_AUTO_TEST_CASE(long_transfers_need_no_processor_at_their_source) {
  play_over_rdma("a_long_message_leaves_a_stopped_sender", 2);
  play_over_rdma("a_window_answers_while_its_rank_computes", 2);
}

BOOST_AUTO_TEST_CASE(faults_in_the_middle_keep_rule_1) {
  play_over_rdma("a_revocation_in_the_middle_of_a_transfer_frees_both_buffers", 2);
  for (const char* scenario : {"a_sender_dies_in_the_middle", "a_receiver_dies_in_the_middle",
                               "an_origin_dies_in_the_middle", "a_target_dies_in_the_middle"})
    play_over_rdma(scenario, 1);
}

BOOST_AUTO_TEST_SUITE_END()
