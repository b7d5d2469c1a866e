#include "actors/rank/swap_record.hpp"

#include <boost/test/unit_test.hpp>

namespace {

using namespace std::chrono_literals;
using troupe::swap_way;

struct two_cores {
  troupe::swap_record record;
  troupe::swap_record::instant now{1h};

  /// Gives how many of the swaps were streamed.
  int swap(int times, std::chrono::microseconds pulled, std::chrono::microseconds streamed) {
    int streams = 0;
    for (; times > 0; --times) {
      const bool is_streamed = record.next() == swap_way::streamed;
      streams += is_streamed ? 1 : 0;
      record.note_offer(now += 1s, 1 << 20);
      record.note_end(now += is_streamed ? streamed : pulled);
    }
    return streams;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(swaps, two_cores)

BOOST_AUTO_TEST_CASE(each_way_is_tried_twice_and_the_faster_one_stays) {
  BOOST_TEST(swap(2, 200us, 100us) == 0);
  BOOST_TEST(swap(50, 200us, 100us) == 50);
}

BOOST_AUTO_TEST_CASE(a_stream_that_only_just_wins_is_not_kept) { BOOST_TEST(swap(30, 110us, 100us) == 2); }

BOOST_AUTO_TEST_CASE(trials_of_the_slower_way_waste_a_hundredth) {
  BOOST_TEST(swap(20 * 202, 100us, 160us) == 20 * 2);
}

BOOST_AUTO_TEST_CASE(one_interruption_changes_nothing) {
  swap(10, 100us, 200us);
  swap(1, 4ms, 4ms);
  BOOST_TEST(swap(100, 100us, 200us) == 0);
}

BOOST_AUTO_TEST_CASE(a_way_that_becomes_slower_is_left_at_once) {
  swap(10, 150us, 100us);
  BOOST_TEST(swap(100, 150us, 300us) == 2);
}

BOOST_AUTO_TEST_CASE(a_way_that_becomes_faster_is_found_however_slow_it_was) {
  swap(10, 200us, 1s);
  swap(256, 200us, 100us);
  BOOST_TEST(swap(50, 200us, 100us) == 50);
}

BOOST_AUTO_TEST_SUITE_END()
