// The target's half of the protocol in commands.hpp. It is a task of the progress engine, so it runs in
// whichever MPI call waits or polls, and in the background while the program computes.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <unordered_map>

#include "actors/rank/p2p/receive_operation.hpp"
#include "rma/commands.hpp"
#include "rma/regions.hpp"

namespace troupe::rma {

class server final : private task, private request::observer, private failure_listener {
public:
  /// `attached` is null unless the window is dynamic. `on_leave` is given the rank that has left.
  server(window_members& members, const region_map* attached, std::function<void(int)> on_leave);
  ~server();

  /// Takes no more commands, and returns once no transfer uses the window's memory.
  void stop();

private:
  struct received_batch {
    /// The commands that have yet to be carried out.
    std::span<const std::byte> rest;
    /// A copy of those commands, once the batch has had to wait.
    std::vector<std::byte> kept;
    std::vector<std::byte> answer{sizeof(error_class)};
  };

  bool run() override;
  [[nodiscard]] bool may_run_in_background() const override { return true; }
  void on_complete(request& /*done*/) override { members_.progress().schedule(*this); }
  void on_down(process_id process) override;
  void on_revoked(context_id context) override;

  void accept(int origin, std::span<const std::byte> batch);
  bool resume_waiting_batches();
  /// These return false if they must wait for a lock.
  bool work_on(int origin, received_batch& work);
  bool execute(int origin, const command& next, received_batch& work);
  bool apply(int origin, const command& next, received_batch& work);
  bool await_transfer(int origin, const command_view& next, received_batch& work);
  void drop_origin(int origin);
  /// An origin keeps its locks until its transfer has let go of the memory.
  void end_transfers_of_dropped_origins();

  window_members& members_;
  const region_map* attached_;
  std::function<void(int)> on_leave_;
  std::unique_ptr<std::byte[]> inbox_;
  receive_operation receive_;
  /// By origin, oldest first.
  std::map<int, std::list<received_batch>> waiting_;
  /// The serial number of each origin's latest access outside the attached memory.
  std::unordered_map<int, std::uint32_t> refused_;
  /// By origin: the long access that its oldest batch waits for.
  std::map<int, std::unique_ptr<transfer>> transfers_;
  std::list<outgoing_message> answers_;
  bool is_stopped_ = false;
};

}  // namespace troupe::rma
