// A rank, as its own process sees it. MPI calls go straight into its state, and only control messages travel
// as mail. Its mailbox is the link to its node supervisor, and `receive` runs on whichever thread is inside
// MPI.
//
// The process has no CAF system for it: loading one was a third of a rank's start-up, and made every recovery
// slower.
#pragma once

#include <memory>

#include "actors/rank/faults/failure_dispatcher.hpp"
#include "actors/rank/faults/fault_tolerance.hpp"
#include "actors/rank/faults/shm_votes.hpp"
#include "actors/rank/introspection/process_names.hpp"
#include "actors/rank/progress/detached_requests.hpp"

namespace troupe {

/// Gets the supervisors' answers and notices of death while it is subscribed, after the rank has. It may
/// unsubscribe only itself.
class subscriber : public list_hook<subscriber> {
public:
  virtual void on_mail(const protocol::to_rank& mail) = 0;

protected:
  ~subscriber() = default;
  void unsubscribe() { list_hook<subscriber>::unlink(); }
};

class rank_actor {
public:
  using uplink = std::function<void(protocol::from_rank)>;

  /// Without an uplink, the rank is a singleton that no supervisor knows.
  rank_actor(protocol::welcome welcome, progress_engine::process_resources resources, uplink parent);

  [[nodiscard]] process_id id() const { return welcome_.self; }
  [[nodiscard]] const protocol::welcome& welcome() const { return welcome_; }
  [[nodiscard]] const ref<const group>& world() const { return world_; }
  [[nodiscard]] const process_names& names() const { return names_; }
  [[nodiscard]] std::chrono::milliseconds failure_timeout() const {
    return std::chrono::milliseconds(welcome_.failure_timeout_ms);
  }
  [[nodiscard]] shm::process_page& page() const { return page_; }
  progress_engine& progress() { return progress_; }
  p2p_engine& messages() { return messages_; }
  shm_votes& votes() { return votes_; }
  failure_dispatcher& faults() { return faults_; }
  fault_tolerance& tolerance() { return tolerance_; }
  /// Where a communicator publishes how many collectives it has finished. The slots are used in turn.
  std::size_t next_collective_count_slot() {
    return collective_count_slots_used_++ % page_.collective_counts.size();
  }

  /// A context id that no other process can generate.
  context_id make_unique_context(bool oversubscribed) {
    return make_context(static_cast<std::uint64_t>(id()), ++contexts_made_, oversubscribed);
  }

  // -- Waiting --------------------------------------------------------------------------------------------

  /// Starts a request and waits for it. A stalled one is cancelled, and the result is then `proc_failed`.
  error_class run(request& operation) {
    operation.start(true);
    if (operation.is_pending() && !wait(operation)) return give_up(operation);
    return operation.result().error;
  }

  /// False if the request is stalled, and so still pending.
  bool wait(request& operation) {
    progress_.wait_until([&] { return !operation.is_pending() || is_stalled(operation); },
                         [&](wait_description& description) { description.add(operation); });
    return !operation.is_pending();
  }

  /// Polls before it says yes, since a message that has arrived must be matched first (fault rule 7).
  bool is_stalled(const request& operation) {
    return faults_.knows_of_failures() && operation.is_stalled() && (catch_up(), operation.is_stalled());
  }
  void catch_up();

  /// Lets a request that nobody will wait for run to its end.
  void abandon(std::unique_ptr<request> operation) { detached_.add(std::move(operation)); }
  [[nodiscard]] const detached_requests& detached() const { return detached_; }

  /// Waits until what this process has sent to the peers that `matters` selects would arrive even if it
  /// ended.
  void flush(const std::function<bool(process_id)>& matters);
  /// Waits until each process of the world has done the same or failed (fault rule 17).
  void leave_world();
  /// `leave_world` calls it first, while the other ranks still answer.
  void before_leaving(std::function<void()> action) { before_leaving_ = std::move(action); }

  // -- The supervisors ------------------------------------------------------------------------------------

  [[nodiscard]] bool is_supervised() const { return static_cast<bool>(parent_); }
  /// A singleton has started a supervisor.
  void attach_supervisor(protocol::welcome welcome, uplink parent);
  void tell(protocol::from_rank message);
  void receive(const protocol::to_rank& mail);
  /// Dispatches the failures that the welcome lists. Call it once the transports exist.
  void receive_earlier_failures();
  void subscribe(subscriber& listener) { subscribers_.push_back(listener); }
  /// Waits for the answer. Requires a supervisor.
  protocol::node_reply ask_node(protocol::node_request::subject wanted);
  /// Returns once mpiexec has written all that this process has printed through C's streams or descriptors.
  void await_output_delivery();

private:
  error_class give_up(request& operation);

  protocol::welcome welcome_;
  ref<const group> world_;
  process_names names_{welcome_, *world_};
  shm::process_page& page_;
  uplink parent_;
  progress_engine progress_;
  p2p_engine messages_{progress_};
  detached_requests detached_{progress_};
  shm_votes votes_{page_};
  failure_dispatcher faults_{messages_, page_.done};
  fault_tolerance tolerance_{*this};

  linked_list<subscriber> subscribers_;
  std::function<void()> before_leaving_;
  std::uint64_t contexts_made_ = 0, node_requests_ = 0;
  std::size_t collective_count_slots_used_ = 0;
  bool is_released_ = false;
};

}  // namespace troupe
