// The leased links between this job's supervisor and those of connected jobs.
#pragma once

#include <list>

#include "actors/supervisor/job/peer_jobs/peer_job_network.hpp"

namespace troupe::supervisor {

class peer_job_links {
public:
  static constexpr std::chrono::seconds connect_limit{5};

  /// The last two are never called from within a method.
  struct callbacks {
    std::function<protocol::peer_hello()> make_hello;
    std::function<protocol::peer_state()> make_state;
    std::function<bool(std::uint32_t job)> admits;
    std::function<void(std::uint32_t job, protocol::to_peer_job)> on_message;
    std::function<void(std::uint32_t job, const std::string& cause)> on_lost;
  };

  peer_job_links(peer_job_network& network, protocol::job_settings settings, callbacks owner);
  ~peer_job_links();

  /// A new name. The first one opens this job to callers.
  spawner::port_name name_port();
  /// Links to the port's job, unless there is a link already.
  void reach(const spawner::port_name& port);
  /// Whether there is a link, or a call is being made.
  [[nodiscard]] bool is_in_touch(std::uint32_t job) { return line_to(job) != nullptr; }
  /// Where others can reach that job, once it has said so.
  [[nodiscard]] std::optional<spawner::port_name> port_of(std::uint32_t job) const;
  /// Dropped if the job is neither this one, nor linked, nor being called.
  void send(std::uint32_t job, const protocol::to_peer_job& message);
  void broadcast(const protocol::to_peer_job& message);
  void sever(std::uint32_t job, const std::string& cause);
  void close_all(const std::string& cause);

private:
  struct line;

  line& add_line(std::unique_ptr<peer_job_connection> connection);
  void open(line& fresh);
  void identify(line& fresh, std::uint32_t job);
  void take(line& from, protocol::to_peer_job message);
  void tick(line& leased);
  void on_closed(line& ended, const std::string& cause);
  void close(line& broken, const std::string& cause);
  void remove_closed_lines();
  line* line_to(std::uint32_t job);

  peer_job_network& network_;
  protocol::job_settings settings_;
  callbacks owner_;
  std::string key_ = spawner::make_key();
  std::uint64_t ports_named_ = 0;
  /// Where this job listens, once it does.
  std::optional<protocol::contact> contact_;
  /// Jobs that call each other at once have two. Each sends all its news on the first that it knew of, to
  /// keep that in order.
  std::list<line> lines_;
};

}  // namespace troupe::supervisor
