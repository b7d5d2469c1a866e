// The links between ranks, supervisors and `troupe`: their framing, and the codec of each kind of message.
// An input is the kind, the size of the pieces in which it arrives, and then the stream.
#include <array>

#include "inspection/format/control_messages.hpp"
#include "os/io/local_socket.hpp"
#include "os/io/stream.hpp"
#include "protocol/messages/attachment.hpp"
#include "protocol/messages/node_bootstrap.hpp"
#include "protocol/messages/peer_job_messages.hpp"
#include "protocol/wire/link.hpp"
#include "tests/fuzz/target.hpp"

namespace troupe::fuzz::control_messages {
namespace {

template <class Message>
void check_codec(std::string_view bytes) try {
  const auto decode = [](std::string_view some) {
    std::deque<protocol::passed_fd> one(1);
    return protocol::decode<Message>(some, one);
  };
  const std::string again = protocol::encode(decode(bytes)).bytes;
  // Only a true may change, from any other number than 0 to 1.
  const auto is_kept = [](char before, char after) { return after == before || (before != 0 && after == 1); };
  require(std::ranges::equal(bytes, again, is_kept), "a message is encoded as it came");
} catch (const protocol::malformed& refusal) {
  require_one_short_line(refusal);
}

template <class Message>
inputs blank_messages(const Message& blank) {
  return {protocol::encode(blank).bytes};
}

template <class... Kinds>
inputs blank_messages(const std::variant<Kinds...>& /*blank*/) {
  return {protocol::encode(std::variant<Kinds...>(std::in_place_type<Kinds>)).bytes...};
}

template <class... Messages>
constexpr std::array dialects_of{target{check_codec<Messages>, [] { return blank_messages(Messages{}); }}...};

constexpr auto dialects = dialects_of<protocol::greeting, protocol::to_rank, protocol::from_rank,
                                      protocol::node_input, protocol::to_node, protocol::to_job,
                                      protocol::to_peer_job, inspection::request, inspection::snapshot>;

std::string framed(std::string_view bytes) {
  return protocol::encode(std::string(bytes)).bytes;  // A string, too, comes after its length.
}

std::uint32_t announced_size(std::string_view stream) {
  return protocol::decode<std::uint32_t>(stream.substr(0, sizeof(std::uint32_t)));
}

void check(std::string_view input) {
  const target& message_codec = dialects[take_byte(input) % dialects.size()];
  const std::size_t piece = 1 + 16 * take_byte(input);
  auto [near, far] = os::socket_pair();
  protocol::link link(std::move(near));
  std::string_view due = input;
  try {
    for (std::size_t sent = 0; sent < input.size(); sent += piece) {
      os::write_all(far.get(), input.substr(sent, piece));
      while (link.receive() == protocol::link::intake::more) continue;
      while (const auto frame = link.next_frame()) {
        require(due.starts_with(framed(*frame)), "frames arrive as they were sent");
        due.remove_prefix(framed(*frame).size());
        message_codec.check(*frame);
      }
    }
  } catch (const protocol::malformed&) {
    return require(announced_size(due) > protocol::max_frame_size, "only an overlong frame ends a link");
  }
  constexpr std::size_t header = sizeof(std::uint32_t);
  require(due.size() < header || announced_size(due) > due.size() - header, "no whole frame is held back");
}

inputs seeds() {
  inputs all;
  for (char kind = 0; const target& message_codec : dialects) {
    for (const std::string& message : message_codec.seeds())
      all.push_back(std::string{kind, 1} + framed(message));
    ++kind;
  }
  return all;
}

const enrolment enrolled("control_messages", {check, seeds});

}  // namespace
}  // namespace troupe::fuzz::control_messages
