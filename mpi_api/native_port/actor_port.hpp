// The only interface between the library of the native API (native/) and the rank: messages to any process,
// and a `down` for each process that ends. It is private, since both libraries come from one build.
//
// Any thread may call it. It takes the rank's lock, and never calls back under that lock.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "inspection/format/actor_list.hpp"
#include "model/identity.hpp"

namespace troupe {

class actor_port {
public:
  /// The number in an MPI handle.
  using handle = std::uintptr_t;

  struct actor_message {
    process_id sender;
    std::string bytes;
  };
  /// A process has ended. This event follows the last message from that process, and is repeated for each
  /// later `send` or `probe` to it.
  struct down {
    process_id process;
    bool failed;
    std::string name;  ///< such as "rank 0 of world 2"
  };
  struct launch_result {
    std::uint64_t launch_id;
    process_id process;
    std::string problem;  ///< empty if the process is running
  };
  struct agreement_result {
    std::uint32_t flag;
    bool is_complete;  ///< whether each rank took part, but for those lost before `stop_reporting`
  };
  /// MPI_Test on this request will now report its completion or an error.
  struct request_done {
    handle request;
  };
  using event = std::variant<actor_message, down, launch_result, agreement_result, request_done>;

  struct command {
    std::vector<std::string> arguments;
    std::string variable;  ///< NAME=VALUE
    std::string host;      ///< or empty, for any
  };

  [[nodiscard]] virtual process_id self() const = 0;
  [[nodiscard]] virtual std::vector<process_id> world() const = 0;
  /// As in a `process_name`.
  [[nodiscard]] virtual std::int32_t world_number() const = 0;
  [[nodiscard]] virtual std::vector<process_id> parents() const = 0;
  [[nodiscard]] virtual std::vector<std::string> host_names() const = 0;
  /// Throws if the communicator has no such rank.
  virtual process_id member(handle comm, int rank) = 0;

  /// Makes progress until there are events, `interrupt` is called, or the time has come. One thread at a
  /// time.
  virtual void wait(std::chrono::steady_clock::time_point until, std::vector<event>& events) = 0;
  virtual void interrupt() = 0;

  virtual void send(process_id receiver, std::string bytes) = 0;
  /// Queues a `down` event if the process has ended already.
  virtual void probe(process_id process) = 0;
  virtual bool has_ended(process_id process) = 0;
  /// The processes that have ended without failing. A new process is told only of earlier failures, so its
  /// parent passes this list to it.
  virtual std::vector<process_id> retired() = 0;
  virtual void note_retired(const std::vector<process_id>& processes) = 0;

  /// Records that the program has been told of this process's end. If that was a failure, it then counts as
  /// survived (fault rule 18).
  virtual void report(process_id process) = 0;
  /// Makes all later failures count as survived, and with `earlier_too` the earlier ones as well.
  virtual void report_all(bool earlier_too) = 0;
  /// Undoes `report_all` for later failures.
  virtual void stop_reporting() = 0;
  /// Ends this process's world.
  [[noreturn]] virtual void abort(int code, std::string cause) = 0;

  /// Returns once mpiexec has written what this process has printed.
  virtual void await_output_delivery() = 0;

  /// For the `troupe` command.
  virtual void publish(inspection::actor_list actors) = 0;
  virtual void note_restart(std::string name, std::uint32_t restarts, std::string cause) = 0;
  virtual void note_giving_up(std::string name, std::string cause) = 0;

  /// Spawns a process. This, `agree` and `await` are each answered by one event.
  virtual void launch(std::uint64_t launch_id, command wanted) = 0;
  /// Starts an agreement on the AND of the flags of the world's survivors. Only one may be in flight.
  virtual void agree(std::uint32_t flag) = 0;
  /// Asks for a `request_done` event. Throws if the handle is not a request.
  virtual void await(handle request) = 0;
  virtual void cancel(handle request) = 0;

  /// From now on every process counts as ended.
  virtual void close() = 0;

protected:
  ~actor_port() = default;
};

}  // namespace troupe

/// Requires that MPI is running. Gives null if the library is of another version.
extern "C" [[gnu::visibility("default")]] troupe::actor_port* PMPIX_Troupe_open_port(const char* version);
