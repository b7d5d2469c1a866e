#include "healing/block_plan.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <random>

BOOST_AUTO_TEST_CASE(each_wanted_byte_that_is_held_comes_once) {
  using troupe::healing::byte_range;
  constexpr std::uint64_t length = 60;
  std::mt19937 random(3);
  const auto any_range = [&] { return byte_range{random() % (length / 2), random() % (length / 2)}; };
  const auto covers = [](byte_range range, std::uint64_t byte) {
    return range.offset <= byte && byte < range.end();
  };
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<std::vector<byte_range>> held(1 + random() % 5);
    std::vector<byte_range> wanted(held.size()), all;
    for (auto& pieces : held) {
      std::generate_n(std::back_inserter(pieces), random() % 3, any_range);
      all.insert(all.end(), pieces.begin(), pieces.end());
    }
    std::ranges::generate(wanted, any_range);
    std::vector arrivals(held.size(), std::vector<int>(length));
    for (const auto& [from, to, piece, bytes] : troupe::healing::plan_block_transfers(held, wanted)) {
      BOOST_TEST((covers(held[from].at(piece), bytes.offset) && covers(held[from][piece], bytes.end() - 1)));
      for (std::uint64_t byte = bytes.offset; byte < bytes.end(); ++byte) ++arrivals[to].at(byte);
    }
    for (std::size_t rank = 0; rank < held.size(); ++rank) {
      std::vector<int> expected(length);
      for (std::uint64_t byte = 0; byte < length; ++byte)
        expected[byte] =
            static_cast<int>(covers(wanted[rank], byte) &&
                             std::ranges::any_of(all, [&](byte_range each) { return covers(each, byte); }));
      BOOST_TEST(arrivals[rank] == expected);
    }
  }
}
