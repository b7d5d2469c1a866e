// The rank as a CAF actor: the child of its node supervisor, run inline by whichever thread is inside MPI.
// This header keeps CAF out of the rest of the rank.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "actors/protocol/rank_messages.hpp"
#include "os/descriptor.hpp"

namespace troupe {

class rank_actor {
public:
  using handler = std::function<void(protocol::to_rank)>;

  struct attachment {
    std::unique_ptr<rank_actor> actor;
    protocol::welcome welcome;
    os::descriptor segment;
  };

  /// Joins the node supervisor that started this process, or gives nothing if none did. Takes the
  /// supervisor's variables out of the environment, so that a program that this one runs is on its own.
  static std::optional<attachment> attach(handler on_message);

  /// Joins the supervisor at the other end of `socket`.
  static attachment attach(os::descriptor socket, handler on_message);

  virtual ~rank_actor() = default;

  /// The message has left this process on return, so it outlives the sender.
  virtual void send(protocol::from_rank message) = 0;

  /// Gives the handler every message that has arrived, without blocking. The handler may call `send`.
  /// A rank whose supervisor is gone kills itself.
  virtual void run() = 0;

  /// Readable when `run` has work.
  [[nodiscard]] virtual int link() const = 0;
};

}  // namespace troupe
