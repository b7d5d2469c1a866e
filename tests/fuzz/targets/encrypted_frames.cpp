// An encrypted stream between two ranks, which is altered on its way. An input is the size of the pieces in
// which it arrives, the place and the bits of one change, and a byte for the size of each packet.
#include <sys/socket.h>

#include "os/io/local_socket.hpp"
#include "tests/fuzz/target.hpp"
#include "transport/tcp/frame_reader.hpp"

namespace troupe::fuzz::encrypted_frames {
namespace {

const os::traffic_keys keys{std::string(os::traffic_keys::key_size, 'k'),
                            std::string(os::traffic_keys::key_size, 'k')};
constexpr std::size_t most_packets = 6;

struct transcript final : packet_sink {
  std::vector<std::vector<std::byte>> packets;

  void receive(process_id /*sender*/, const packet_header& /*header*/,
               std::span<const std::byte> bytes) override {
    packets.emplace_back(bytes.begin(), bytes.end());
  }
  std::span<std::byte> stream_destination(const packet_header& /*header*/) override { return {}; }
};

void append_record(std::vector<std::byte>& stream, os::record_cipher& cipher,
                   std::span<const std::byte> packet) {
  const tcp::frame head = tcp::frame::of({.kind = stream_kind}, packet.size(), false);
  std::vector<std::byte> front(head.payload_offset());
  std::memcpy(front.data(), &head, sizeof head);
  const std::size_t start = stream.size();
  stream.resize(start + front.size() + packet.size() + os::record_cipher::overhead);
  cipher.encrypt({front, packet}, &stream[start]);
}

void check(std::string_view input) {
  const std::size_t piece = take_byte(input), high = take_byte(input), low = take_byte(input);
  const auto flip = static_cast<std::byte>(take_byte(input));
  os::record_cipher cipher(keys);
  std::vector<std::byte> stream;
  transcript sent, heard;
  std::vector<std::size_t> ends;
  for (const unsigned char size : input.substr(0, most_packets)) {
    sent.packets.emplace_back(std::min<std::size_t>(1 + 9 * size * size, tcp::packet_limits.stream),
                              std::byte{size});
    append_record(stream, cipher, sent.packets.back());
    ends.push_back(stream.size());
  }
  if (stream.empty()) return;
  const std::size_t place = (high * stream.size() / 256 + low) % stream.size();
  stream[place] ^= flip;
  if (flip != std::byte{}) sent.packets.resize(std::ranges::upper_bound(ends, place) - ends.begin());

  static block_pool blocks(tcp::largest_record);
  const auto [near, far] = os::socket_pair();
  tcp::frame_reader reader({}, heard, blocks);
  const std::size_t step = (1 + piece) * (1 + stream.size() / 256);
  for (std::span<const std::byte> rest = stream;;) {
    const ssize_t taken = ::send(far.get(), rest.data(), std::min(step, rest.size()), MSG_DONTWAIT);
    rest = rest.subspan(std::max<ssize_t>(taken, 0));
    const tcp::read_result result = reader.read(near.get(), cipher);
    if (result == tcp::read_result::closed || (result == tcp::read_result::nothing && rest.empty())) break;
  }
  require(heard.packets == sent.packets, "just the packets before a change arrive");
}

inputs seeds() {
  return {std::string{0, 0, 0, 0, 0, 1, 2}, std::string{50, 0, 0, 0, -1, 3, -1, -1},
          std::string{9, 100, 0, 1, 4, 4, 4}, std::string{0, 0, 2, 1, 4, 4}, std::string{0, 0, 3, 1, 4, 4}};
}

const enrolment enrolled("encrypted_frames", {check, seeds});

}  // namespace
}  // namespace troupe::fuzz::encrypted_frames
