#include "transport/shm/payload_writer.hpp"

#include <algorithm>
#include <vector>

#include <boost/test/unit_test.hpp>

#include "model/datatype/type_constructors.hpp"
#include "os/memory/mapping.hpp"

using namespace troupe;
using namespace std::chrono_literals;

BOOST_AUTO_TEST_SUITE(payload_writers)

BOOST_AUTO_TEST_CASE(nontemporal_stores_need_two_clear_wins_and_outlast_one_loss) {
  shm::payload_writer writer;
  for (int trial = 0; trial < 10; ++trial) writer.note_trial(110ns, 100ns);
  writer.note_trial(200ns, 100ns);
  BOOST_TEST(!writer.is_nontemporal());
  writer.note_trial(200ns, 100ns);
  BOOST_TEST(writer.is_nontemporal());

  for (int trial = 0; trial < 10; ++trial) writer.note_trial(200ns, 100ns);
  writer.note_trial(50ns, 100ns);
  BOOST_TEST(writer.is_nontemporal());
  writer.note_trial(50ns, 100ns);
  BOOST_TEST(!writer.is_nontemporal());
}

BOOST_AUTO_TEST_CASE(both_kinds_of_store_and_the_trials_write_the_payload_and_no_more) {
  constexpr std::size_t most = 34 << 10;
  std::vector<std::byte> source(2 * most), packed(most);
  for (std::size_t index = 0; index < source.size(); ++index) source[index] = std::byte(index % 251 + 1);
  const auto scattered = make_vector(most / 8, 8, 16, predefined(basic_type::byte_));
  const auto memory = os::mapping::anonymous(most);
  const std::span room(memory.data(), most);

  for (const buffer& data : {raw_bytes(source.data(), most), buffer{source.data(), 1, scattered.get()}}) {
    data.pack(0, packed);
    for (const auto ordinary : {1ns, 1000ns}) {
      shm::payload_writer writer;
      for (std::size_t size = shm::payload_writer::shortest_nontemporal - 1; size + 64 < most; size += 67) {
        for (int trial = 0; trial < 3; ++trial) writer.note_trial(ordinary, 100ns);
        std::ranges::fill(room, std::byte{});
        const payload bytes{data, size % 64, size};
        writer.write(bytes, room.data());
        BOOST_TEST_REQUIRE(
            std::ranges::equal(room.first(size), std::span(packed).subspan(bytes.offset, size)));
        BOOST_TEST_REQUIRE(std::ranges::count(room, std::byte{}) == static_cast<std::ptrdiff_t>(most - size));
      }
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
