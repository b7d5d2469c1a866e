// Joins an actor to one in another process. That one appears here as a CAF proxy: messages to it cross the
// link, its messages arrive with it as their sender, and when it is terminated its monitors get `down_msg`.
#pragma once

#include <functional>
#include <optional>

#include "protocol/wire/link.hpp"
#include "runtime/inline_system.hpp"

namespace troupe::runtime {

/// What may cross a bridge.
struct message_codec {
  caf::message (*decode)(std::string_view bytes, std::deque<protocol::passed_fd>& passed_fds);
  protocol::frame (*encode)(const caf::type_erased_tuple& message);
};

template <class Incoming, class Outgoing>
inline constexpr message_codec codec_of{
    [](std::string_view bytes, std::deque<protocol::passed_fd>& passed_fds) {
      return caf::make_message(protocol::decode<Incoming>(bytes, passed_fds));
    },
    [](const caf::type_erased_tuple& message) {
      if (!message.match_elements<Outgoing>())
        throw std::logic_error("a message is not of its link's protocol");
      return protocol::encode(message.get_as<Outgoing>(0));
    }};

class bridge {
public:
  /// The proxy is terminated when the link is lost.
  bridge(caf::local_actor& near_end, protocol::link over, message_codec codec, os::event_loop& loop);
  /// For a child process, which has no link at first, and whose end is not that of its link. Only `terminate`
  /// ends the proxy. `on_written` follows each write to the link.
  bridge(caf::local_actor& near_end, message_codec codec, os::event_loop& loop,
         std::function<void()> on_written);
  bridge(const bridge&) = delete;
  bridge& operator=(const bridge&) = delete;
  ~bridge() { terminate(caf::exit_reason::remote_link_unreachable); }

  [[nodiscard]] const caf::actor& far_end() const { return far_end_; }

  [[nodiscard]] int socket() const { return link_ ? link_->socket() : -1; }

  /// Nothing waits: all messages of one turn of the loop leave in one write.
  void connect(protocol::link over);
  /// Moves all that has arrived to the near end's mailbox.
  void receive();
  /// Writes now what would have left at the end of the turn.
  void flush();
  /// The `down_msg` has that reason, and comes behind the messages that have been received.
  void terminate(caf::error reason);

private:
  class proxy;

  void forward(const caf::type_erased_tuple& message);
  /// One read, and whether another may find more.
  bool receive_some();

  caf::local_actor& near_end_;
  message_codec codec_;
  os::event_loop& loop_;
  std::function<void()> on_written_;
  caf::actor far_end_;
  bool ends_with_link_ = false, is_terminated_ = false;
  std::optional<protocol::link> link_;
  /// Present while the link is open.
  std::optional<os::watch> watch_;
  os::timer end_of_turn_;
};

}  // namespace troupe::runtime
