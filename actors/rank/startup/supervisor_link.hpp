// The rank's socket to its node supervisor, which serves as the rank's mailbox. It is read by whichever
// thread is inside MPI.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "protocol/messages/rank_messages.hpp"
#include "protocol/wire/link.hpp"

namespace troupe {

class supervisor_link {
public:
  using handler = std::function<void(protocol::to_rank)>;

  struct attachment {
    std::unique_ptr<supervisor_link> supervisor;
    protocol::welcome welcome;
    std::vector<os::descriptor> segment;
    os::descriptor checkpoint_socket;
    bool is_direct = false;  ///< whether another launcher has started this process
  };

  /// Joins the job that this process was started in, or gives nothing if it is a singleton, as the programs
  /// that it runs will be. Throws if it is one of several ranks that it cannot join.
  static std::optional<attachment> attach(handler on_message);

  /// Joins the supervisor at the other end of `socket`.
  static attachment attach(os::descriptor socket, handler on_message);

  supervisor_link(protocol::link supervisor, handler on_message)
      : supervisor_(std::move(supervisor)), on_message_(std::move(on_message)) {}

  /// In a restored process, whose socket now leads to a new supervisor. Gives that host's shared memory.
  std::vector<os::descriptor> rejoin();

  /// The message has left this process on return, so it outlives the sender.
  void send(const protocol::from_rank& message);

  /// Gives the handler every message that has arrived, without blocking. The handler may call `send`.
  /// A rank whose supervisor is gone kills itself.
  void run();

  /// Readable when `run` has work.
  [[nodiscard]] int link() const { return supervisor_.socket(); }

private:
  protocol::link supervisor_;
  handler on_message_;
};

}  // namespace troupe
