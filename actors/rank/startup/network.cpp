#include "actors/rank/startup/network.hpp"

#include <cstdio>
#include <map>

#include "model/error.hpp"
#include "os/process/process.hpp"
#include "os/text.hpp"
#include "transport/tcp/tcp_transport.hpp"
#include "transport/ucx/hardware.hpp"
#include "transport/ucx/ucx_transport.hpp"

namespace troupe {
namespace {

using route_of = std::function<std::string_view(process_id)>;

constexpr std::chrono::milliseconds least_connect_timeout{3000};

std::string host_name(const rank_actor& self, process_id process) {
  const std::vector<std::string>& names = self.welcome().host_names;
  return host_of(process) < names.size() ? names[host_of(process)] : "an added host";
}

/// One line, which leaves out the ranks that have no route.
void display(const rank_actor& self, std::string_view verb, const route_of& route) {
  std::map<std::string_view, std::vector<int>> ranks_by_route;
  int own_rank = 0;
  for (int rank = 0; rank < self.world()->size(); ++rank) {
    const process_id other = (*self.world())[rank];
    if (other == self.id()) {
      own_rank = rank;
    } else if (const std::string_view name = route(other); !name.empty()) {
      ranks_by_route[name].push_back(rank);
    }
  }
  std::string routes;
  for (const auto& [name, ranks] : ranks_by_route) {
    routes += fmt::format("{}{} by {}", routes.empty() ? "" : ", ", os::as_ranges(ranks), name);
  }
  fmt::print("troupe: {} {} {}\n",
             name_of(process_name{self.welcome().world_number, own_rank},
                     self.welcome().host_names.at(host_of(self.id()))),
             verb, routes.empty() ? "nobody" : routes);
  std::fflush(stdout);
}

bool spans_hosts(const rank_actor& self) {
  for (int rank = 0; rank < self.world()->size(); ++rank) {
    if (node_of((*self.world())[rank]) != node_of(self.id())) return true;
  }
  return false;
}

}  // namespace

network::network(rank_actor& rank) : rank_(rank) {
  rank_.subscribe(*this);
  rank_.before_leaving([this] { await_routes(); });
  rank_.progress().on_first_remote_peer([this](process_id peer) { open_to(peer); });
  // Now, so that MPI_Init is the call that reports a missing UCX.
  if (spans_hosts(rank_)) open();
  if (rank_.welcome().routes.display_at_init) display_planned_routes();
}

void network::on_mail(const protocol::to_rank& mail) {
  if (const auto* connection = std::get_if<protocol::connected>(&mail)) {
    if (!rank_.messages().has_failed(connection->peer))
      open_to(connection->peer)
          .adopt(connection->peer, connection->dialed, {std::move(*connection->socket), connection->keys});
  }
  if (std::holds_alternative<protocol::released>(mail) && rank_.welcome().routes.display_at_finalize)
    display_used_routes();
}

network_transport& network::open() {
  if (transport_ == nullptr) {
    os::raise_open_file_limit();  // Each peer costs a socket.
    rank_lock::prepare_borrowing();
    auto fresh = make_transport();
    transport_ = fresh.get();
    if (is_held_) transport_->hold();
    rank_.progress().add(std::move(fresh));
  }
  return *transport_;
}

network_transport& network::open_to(process_id peer) {
  if (job_of(peer) == job_of(rank_.id())) return open();
  if (to_other_jobs_ == nullptr) {
    os::raise_open_file_limit();
    auto fresh = std::make_unique<tcp::tcp_transport>(rank_.id(), rank_.messages(),
                                                      static_cast<connection_broker&>(*this));
    fresh->serve_other_jobs();
    to_other_jobs_ = fresh.get();
    rank_.progress().add(std::move(fresh));
  }
  return *to_other_jobs_;
}

std::unique_ptr<network_transport> network::make_transport() {
  using enum protocol::transport_choice;
  const auto choice = rank_.welcome().routes.between_hosts;
  if (choice == ucx || (choice == automatic && ucx::has_rdma_hardware())) {
    try {
#ifdef TROUPE_WITH_UCX
      name_ = "ucx";
      return ucx::make_transport(
          rank_.id(), rank_.messages(), *this,
          {.is_error = choice == ucx,
           .connect_timeout = std::max(rank_.failure_timeout() / 3, least_connect_timeout),
           .may_register = [this] { return !rank_.tolerance().is_left_to_supervisors(); },
           .report = std::bind_front(&network::on_ucx_failure, this)});
#else
      fail(error_class::other, "this Troupe was built without UCX");
#endif
    } catch (const error& cause) {
      if (choice == ucx) throw;
      on_ucx_failure(std::nullopt, cause.what());
    }
  }
  name_ = "tcp";
  return std::make_unique<tcp::tcp_transport>(rank_.id(), rank_.messages(),
                                              static_cast<connection_broker&>(*this));
}

protocol::traffic network::hold() {
  is_held_ = true;
  return transport_ != nullptr ? transport_->hold() : protocol::traffic();
}

bool network::poll() {
  return transport_ != nullptr && (transport_->poll() || !transport_->prepare_to_sleep());
}

int network::descriptor() const { return transport_ != nullptr ? transport_->descriptor() : -1; }

bool network::is_drained(std::uint64_t expected) const {
  return transport_ != nullptr ? transport_->is_drained(expected) : expected == 0;
}

int network::finish_sending() { return transport_ != nullptr ? transport_->finish_sending() : -1; }

void network::close_devices() {
  if (transport_ != nullptr) transport_->close_devices();
}

std::vector<int> network::descriptors() const {
  return transport_ != nullptr ? transport_->descriptors() : std::vector<int>();
}

void network::reconnect() {
  if (transport_ != nullptr) transport_->reconnect();
}

void network::release() {
  is_held_ = false;
  if (transport_ != nullptr) transport_->release();
}

void network::on_ucx_failure(std::optional<process_id> peer, const std::string& cause) {
  if (std::exchange(has_told_of_ucx_, true)) return;
  const std::string here = host_name(rank_, rank_.id());
  const std::string what =
      peer ? fmt::format("UCX cannot connect from {} to {}: {}", here, host_name(rank_, *peer), cause)
           : fmt::format("UCX does not work on {}: {}", here, cause);
  const char* const hint = "UCX_LOG_LEVEL=warn may tell more";
  if (rank_.welcome().routes.between_hosts == protocol::transport_choice::ucx) {
    rank_.tell(protocol::abort{std::nullopt, EXIT_FAILURE,
                               fmt::format("{}. {}, and --transport tcp does without UCX", what, hint)});
  } else {
    rank_.tell(protocol::ucx_fallback{fmt::format("{}. TCP is used instead; {}", what, hint)});
  }
}

void network::await_routes() {
  if (transport_ == nullptr) return;
  for (const process_id other : rank_.world()->members())
    rank_.progress().wait_until([&] { return !transport_->is_choosing_route(other); });
}

void network::display_planned_routes() {
  display(rank_, "reaches",
          [&](process_id other) { return node_of(other) == node_of(rank_.id()) ? "shm" : name_; });
}

void network::display_used_routes() {
  display(rank_, "sent to", [&](process_id other) { return rank_.messages().peer_of(other)->route(); });
}

}  // namespace troupe
