#include "actors/rank/p2p/rendezvous/copy_method_selector.hpp"

#include <boost/test/unit_test.hpp>

namespace {

using namespace std::chrono_literals;
using troupe::copy_method;

struct two_cores {
  troupe::copy_method_selector selector;

  std::size_t size = 1 << 20;

  /// Gives how many of the transfers were streamed. The receiver does half the work of a stream.
  int transfer(int times, std::chrono::microseconds pulled, std::chrono::microseconds streamed) {
    int streams = 0;
    for (; times > 0; --times) {
      const bool is_streamed = selector.next() == copy_method::stream;
      streams += is_streamed ? 1 : 0;
      selector.note(selector.next(), is_streamed ? streamed / 2 : pulled, size);
    }
    return streams;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(copy_methods, two_cores)

BOOST_AUTO_TEST_CASE(each_method_is_tried_twice_and_the_faster_one_stays) {
  BOOST_TEST(transfer(2, 200us, 100us) == 0);
  BOOST_TEST(transfer(50, 200us, 100us) == 50);
}

BOOST_AUTO_TEST_CASE(the_page_faults_of_a_new_ring_do_not_count) {
  size = troupe::shm::areas.back().size() / 8;
  transfer(2, 20us, 10us);
  BOOST_TEST(transfer(7, 20us, 90us) == 7);
  BOOST_TEST(transfer(50, 20us, 10us) == 50);
}

BOOST_AUTO_TEST_CASE(a_stream_that_only_just_wins_is_not_kept) {
  BOOST_TEST(transfer(30, 110us, 100us) == 2);
}

BOOST_AUTO_TEST_CASE(a_stream_that_ties_with_a_shared_copy_is_kept) {
  for (int time = 0; time < 2; ++time) selector.note_shared_copy(100us, size / 2);
  BOOST_TEST(transfer(30, 200us, 200us) == 30);
}

BOOST_AUTO_TEST_CASE(trials_of_the_slower_method_waste_a_hundredth) {
  BOOST_TEST(transfer(20 * 202, 90us, 160us) == 20 * 2);
}

BOOST_AUTO_TEST_CASE(one_interruption_changes_nothing) {
  transfer(10, 100us, 200us);
  transfer(1, 4ms, 4ms);
  BOOST_TEST(transfer(100, 100us, 200us) == 0);
}

BOOST_AUTO_TEST_CASE(a_method_that_becomes_slower_is_left_at_once) {
  transfer(10, 150us, 100us);
  BOOST_TEST(transfer(100, 150us, 300us) == 2);
}

BOOST_AUTO_TEST_CASE(a_sender_that_computes_is_not_asked_to_stream) {
  transfer(10, 200us, 100us);
  selector.note_stalled_stream();
  selector.note_stalled_stream();
  BOOST_TEST(transfer(50, 200us, 100us) == 0);
}

BOOST_AUTO_TEST_CASE(a_method_that_becomes_faster_is_found_however_slow_it_was) {
  transfer(10, 200us, 1s);
  transfer(256, 200us, 100us);
  BOOST_TEST(transfer(50, 200us, 100us) == 50);
}

BOOST_AUTO_TEST_SUITE_END()
