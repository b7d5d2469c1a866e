// Routes messages, links and exits between this process's actors and those of other processes.
//
// A remote actor is represented by a local proxy. The router that makes one asks to be told of the actor's
// end, and ends the proxy then, or when the process is down. So monitors and links are CAF's own, between
// local objects. A link is made in both processes, and in each the proxy sends the exit message.
#pragma once

#include <caf/actor_proxy.hpp>
#include <caf/proxy_registry.hpp>
#include <caf/scoped_execution_unit.hpp>

#include <set>
#include <unordered_map>

#include "native/policy/request_location.hpp"
#include "native/remote/codec.hpp"
#include "native/remote/rank_table.hpp"
#include "native/remote/recent_ends.hpp"
#include "native/runtime/timers.hpp"

namespace troupe::native {

struct actor_address {
  process_id process;
  caf::actor_id actor;
};

/// Actor ids that are the same in every process, and last as long as the process does.
enum service : caf::actor_id {
  /// Not an actor: its proxy ends when the process does, even if that process has no actor system.
  process_sentinel_id = caf::actor_id{1} << 62,
  spawn_service_id,
  name_registry_id,
  request_waiter_id,
};

caf::node_id node_of_process(process_id process);
process_id process_of(const caf::node_id& node);

/// Whether a proxy ended because its process did.
bool is_loss(const caf::error& reason);
/// The process whose end caused an exit reason or a failed request, however often the error was passed on.
std::optional<process_id> lost_process(const caf::error& reason);

class remote_router final : private caf::proxy_registry::backend {
public:
  remote_router(caf::actor_system& system, actor_port& port, const rank_table& ranks, timers& clock);

  /// For a `writer` or a `reader`.
  caf::execution_unit* context() { return &context_; }
  caf::actor handle_of(actor_address actor);
  /// Makes a local actor reachable from other processes. Holds it until it ends, and then remembers its exit
  /// reason.
  void publish(const caf::strong_actor_ptr& actor);
  std::vector<caf::strong_actor_ptr> published();

  // Called by proxies, on any thread.
  void send(actor_address receiver, caf::mailbox_element& mail);
  /// CAF holds the locks of both actors during this call.
  void send_link(actor_address remote, caf::abstract_actor& local, bool is_made);

  /// Records that the program is about to be told of this process's end. A death counts as survived only if
  /// the program is told of it.
  void report(process_id process);
  /// Tells the process of a supervisor that has given up that the program has heard of that here.
  void send_heard(actor_address supervisor);
  /// Receives that, on the poller thread.
  std::function<void(caf::actor_id supervisor)> on_heard;
  /// Whether the observer is a monitor of one of the library's services, rather than of the program.
  bool is_for_service(caf::attachable& observer);

  // Called by the poller thread, with events from the port.
  void receive(process_id sender, std::string_view bytes);
  void on_down(const actor_port::down& notice);

  /// Fails every request that waits for another process.
  void close();

private:
  enum class message_kind : std::uint8_t { message, watch, ended, link, unlink, departure, arrival, heard };

  struct published_actor {
    caf::strong_actor_ptr actor;
    bool is_attached = false;
    std::set<process_id> watchers;
  };
  struct open_request {
    caf::strong_actor_ptr requester;
    caf::message_id id;
    request_location location;
  };
  using request_key = std::pair<caf::actor_id, std::uint64_t>;

  caf::strong_actor_ptr make_proxy(caf::node_id node, caf::actor_id id) override;
  void set_last_hop(caf::node_id* /*node*/) override {}

  writer start_message(message_kind what);
  caf::strong_actor_ptr actor_at(actor_address where);
  void track_request(const caf::strong_actor_ptr& requester, caf::message_id id, hop first);
  void forget_request(caf::actor_id requester, caf::message_id id);
  void bounce_requests(std::optional<process_id> served_by, bool has_failed, const caf::error& reason);
  void on_exit(caf::actor_id actor, const caf::error& reason);
  void send_exit_notice(process_id watcher, caf::actor_id actor, const caf::error& reason);

  void send_hop_notice(message_kind kind, actor_address requester, caf::message_id id, hop made);

  void receive_message(process_id from, reader& in);
  void receive_watch(process_id watcher, caf::actor_id actor);
  void receive_link(process_id sender, reader& in, bool is_made);
  void receive_hop(process_id sender, reader& in, bool has_arrived);

  caf::actor_system& system_;
  actor_port& port_;
  const rank_table& ranks_;
  timers& clock_;
  const process_id self_;
  caf::proxy_registry proxies_;
  caf::scoped_execution_unit context_;
  /// Of local and of remote actors. The end of a process is stored under `process_sentinel_id`.
  recent_ends local_ends_, remote_ends_;
  lamport_clock hop_clock_;

  /// While this is held, no other lock is taken and no actor's reference is dropped.
  std::mutex mutex_;
  std::unordered_map<caf::actor_id, published_actor> published_;
  std::map<request_key, open_request> requests_;
};

}  // namespace troupe::native
