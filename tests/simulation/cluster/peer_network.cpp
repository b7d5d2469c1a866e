#include "tests/simulation/cluster/peer_network.hpp"

namespace troupe::simulation {
namespace {

void tell_of_end(const peer_socket& socket) {
  if (socket.observer != nullptr) (*socket.observer)->on_closed("it has ended");
}

class simulated_peer_connection final : public supervisor::peer_job_connection {
public:
  simulated_peer_connection(site& where, peer_socket& socket) : site_(where), socket_(socket) {
    socket.observer = &owner_;
  }
  simulated_peer_connection(const simulated_peer_connection&) = delete;
  ~simulated_peer_connection() override {
    socket_.observer = nullptr;
    // Later, because this also happens when the run is over and the other job is gone.
    socket_.own.defer([&where = site_, &socket = socket_] {
      where.is_split |= socket.other_end->own.owner.is_alive();
      socket.close();
    });
  }

  void send(const protocol::to_peer_job& message) override {
    socket_.out.send(message, [other = socket_.other_end](protocol::to_peer_job arrived) {
      if (other->observer != nullptr) (*other->observer)->on_message(std::move(arrived));
    });
  }
  void probe(const spawner::port_name& /*port*/) override {
    site_.net.ask(
        socket_.own.owner, socket_.other_end->own.owner, [] { return true; },
        [&socket = socket_] {
          if (socket.observer != nullptr) (*socket.observer)->on_probe_answered();
        });
  }
  void start_timer(duration delay) override {
    socket_.own.owner.after(delay, [&socket = socket_, number = ++socket_.timers_started] {
      if (socket.observer != nullptr && socket.timers_started == number) (*socket.observer)->on_timer();
    });
  }

private:
  site& site_;
  peer_socket& socket_;
};

}  // namespace

peer_socket::peer_socket(network& net, simulated_peer_network& own, simulated_peer_network& other)
    : own(own), out(net, own.owner, other.owner) {}

void peer_socket::reset(bool silently) {
  silently ? out.snap() : out.snap_and_tell([this] { tell_of_end(*other_end); });
}

void peer_socket::close() {
  out.signal([this] { tell_of_end(*other_end); });
}

protocol::contact simulated_peer_network::listen(const std::string& /*key*/, call_handler on_call) {
  on_call_ = std::move(on_call);
  site_->listeners[job_] = this;
  return {1, {"192.0.2.100"}};
}

std::unique_ptr<supervisor::peer_job_connection> simulated_peer_network::call(
    const spawner::port_name& port) {
  simulated_peer_network& callee = *site_->listeners.at(port.job);
  peer_socket& near = site_->sockets.emplace_back(site_->net, *this, callee);
  peer_socket& far = site_->sockets.emplace_back(site_->net, callee, *this);
  near.other_end = &far;
  far.other_end = &near;
  near.out.signal([&where = *site_, &callee, &near, &far] {
    far.out.signal([&near] {
      if (near.observer != nullptr) (*near.observer)->on_open();
    });
    callee.on_call_(std::make_unique<simulated_peer_connection>(where, far));
  });
  return std::make_unique<simulated_peer_connection>(*site_, near);
}

void simulated_peer_network::close_all() {
  if (site_ == nullptr) return;
  for (peer_socket& each : site_->sockets) {
    if (&each.own == this) each.close();
  }
}

void simulated_peer_network::reset_all(bool silently) {
  if (site_ == nullptr) return;
  for (peer_socket& each : site_->sockets) {
    if (&each.own == this) each.reset(silently);
  }
}

}  // namespace troupe::simulation
