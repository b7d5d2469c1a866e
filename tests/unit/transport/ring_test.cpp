#include "transport/shm/ring.hpp"

#include <algorithm>
#include <deque>
#include <random>
#include <vector>

#include <boost/test/unit_test.hpp>

namespace {

using namespace troupe;

std::vector<std::byte> noise(std::size_t size, unsigned seed) {
  std::mt19937 random{seed};
  std::vector<std::byte> bytes(size);
  std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random()); });
  return bytes;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(rings)

BOOST_AUTO_TEST_CASE(records_of_any_size_stay_whole_while_the_ring_grows_and_wraps) {
  const auto memory = os::mapping::anonymous(shm::areas.back().end);
  shm::ring_writer writer(memory.data());
  shm::ring_reader reader(memory.data());
  const auto source = noise(64 << 10, 2);
  const buffer data = raw_bytes(source.data(), source.size());
  auto draw = [random = std::mt19937{3}](std::size_t limit) mutable { return random() % limit; };

  std::deque<std::span<const std::byte>> unread;
  for (int round = 0; round < 100; ++round) {
    // Often until the ring is full, so that a lap also ends with little room ahead.
    for (auto writes = draw(400); writes > 0; --writes) {
      const payload bytes{data, draw(1 << 10), draw(std::size_t{32} << draw(11))};
      if (!writer.write({}, bytes)) break;
      unread.push_back(std::span(source).subspan(bytes.offset, bytes.size));
    }
    for (auto reads = draw(300); reads > 0 && !unread.empty(); --reads, unread.pop_front()) {
      BOOST_TEST_REQUIRE(reader.has_record());
      const auto bytes = reader.front().second;
      BOOST_TEST_REQUIRE(std::ranges::equal(bytes, unread.front()));
      reader.pop(bytes.size());
      reader.release_room();
    }
    BOOST_TEST_REQUIRE(reader.has_record() == !unread.empty());
  }
}

BOOST_AUTO_TEST_SUITE_END()
