// Messages on their way between processes: the codec, and links.
#include "protocol/wire/link.hpp"

#include <poll.h>

#include <boost/test/unit_test.hpp>
#include <random>

#include "os/io/local_socket.hpp"
#include "os/io/stream.hpp"
#include "protocol/messages/tree_messages.hpp"

using namespace troupe;
using protocol::decode;
using protocol::encode;
using protocol::malformed;

namespace {

protocol::to_job sample() {
  return protocol::from_process{process_id{7}, protocol::abort{{{process_id{1}, process_id{2}}}, -3, "why"}};
}

const os::traffic_keys keys_there{std::string(32, 'a'), std::string(32, 'b')};
const os::traffic_keys keys_back{keys_there.receiving, keys_there.sending};

/// What a link with keys puts on the network for those frames.
std::string encrypted(const std::vector<std::string>& frames) {
  auto ends = os::socket_pair();
  {
    protocol::link sender({std::move(ends.first), keys_there});
    for (const std::string& text : frames) sender.queue({text});
    sender.wait_until_flushed();
  }
  return os::read_all(ends.second.get());
}

std::vector<std::string> decrypted(const std::string& bytes, const os::traffic_keys& keys = keys_back) {
  auto ends = os::socket_pair();
  os::write_all(std::exchange(ends.first, {}).get(), bytes);
  protocol::link receiver({std::move(ends.second), keys});
  std::vector<std::string> frames;
  while (const auto frame = receiver.wait_for_frame()) frames.emplace_back(*frame);
  return frames;
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_message_survives_the_codec) {
  const auto copy = std::get<protocol::from_process>(decode<protocol::to_job>(encode(sample()).bytes));
  const auto& order = std::get<protocol::abort>(copy.message);
  BOOST_TEST((copy.process == process_id{7} && order.code == -3 && order.cause == "why"));
  BOOST_TEST((order.victims == std::vector{process_id{1}, process_id{2}}));
}

BOOST_AUTO_TEST_CASE(a_message_of_the_wrong_length_is_refused) {
  const std::string bytes = encode(sample()).bytes;
  for (std::size_t size = 0; size < bytes.size(); ++size)
    BOOST_CHECK_THROW(decode<protocol::to_job>(bytes.substr(0, size)), malformed);
  BOOST_CHECK_THROW(decode<protocol::to_job>(bytes + "x"), malformed);
  BOOST_CHECK_THROW(decode<std::vector<std::uint64_t>>("\xff\xff\xff\xff"), malformed);
  BOOST_CHECK_THROW(decode<std::vector<std::string>>("\xff\xff\xff\xff"), malformed);
  BOOST_CHECK_THROW(decode<protocol::to_job>("\x7f"), malformed);
}

BOOST_AUTO_TEST_CASE(frames_and_descriptors_keep_their_order_through_a_full_socket) {
  auto ends = os::socket_pair();
  protocol::link sender(std::move(ends.first)), receiver(std::move(ends.second));
  using text_with_fd = std::pair<std::string, std::optional<protocol::passed_fd>>;
  std::mt19937 random(1);
  std::vector<std::string> sent;
  for (int number = 0; number < 100; ++number) {
    text_with_fd next{sent.emplace_back(random() % 100'000, static_cast<char>(number)), {}};
    if (number % 3 == 0) next.second = protocol::pass_fd(os::file_holding(std::to_string(number)));
    sender.queue(encode(next));
  }
  BOOST_TEST(!sender.flush());
  for (std::size_t number = 0; number < sent.size(); sender.flush()) {
    receiver.receive();
    while (const auto frame = receiver.next_frame()) {
      const auto [text, file] = decode<text_with_fd>(*frame, receiver.passed_fds());
      BOOST_TEST((text == sent[number] && file.has_value() == (number % 3 == 0)));
      if (file) BOOST_TEST(os::read_all((*file)->get()) == std::to_string(number));
      ++number;
    }
  }
}

BOOST_AUTO_TEST_CASE(waiting_for_one_frame_leaves_the_next_in_the_socket) {
  auto ends = os::socket_pair();
  protocol::link sender(std::move(ends.first)), receiver(std::move(ends.second));
  sender.queue({"first"});
  sender.queue({"second"});
  sender.wait_until_flushed();
  BOOST_TEST(receiver.wait_for_frame().value_or("") == "first");
  pollfd readable{receiver.socket(), POLLIN};
  BOOST_TEST(::poll(&readable, 1, 0) == 1);
}

BOOST_AUTO_TEST_CASE(frames_of_any_size_cross_an_encrypted_link_unreadably) {
  const std::vector<std::string> frames{"", "readable", std::string(65'532, 'x'), std::string(70'001, 'y'),
                                        ""};
  const std::string bytes = encrypted(frames);
  BOOST_TEST((decrypted(bytes) == frames));
  for (const char* text : {"readable", "xxxxxxxx", "yyyyyyyy"})
    BOOST_TEST(bytes.find(text) == std::string::npos);
}

BOOST_AUTO_TEST_CASE(no_altered_repeated_moved_or_reflected_record_is_delivered) {
  const std::string bytes = encrypted({"one", "two"});
  const std::string first = bytes.substr(0, bytes.size() / 2), second = bytes.substr(first.size());
  for (std::size_t bit = 0; bit < 8 * first.size(); ++bit) {
    std::string altered = bytes;
    altered[bit / 8] ^= static_cast<char>(1 << bit % 8);
    BOOST_TEST(decrypted(altered).empty(), "bit " << bit);
  }
  BOOST_TEST(decrypted(first + first).size() <= 1);
  BOOST_TEST(decrypted(second + first).empty());
  BOOST_TEST(decrypted(bytes, keys_there).empty());
}
