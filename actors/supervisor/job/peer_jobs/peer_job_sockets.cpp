#include "actors/supervisor/job/peer_jobs/peer_job_sockets.hpp"

#include "protocol/auth/liveness_probe.hpp"
#include "protocol/wire/link.hpp"

namespace troupe::supervisor {
namespace {

constexpr auth::connection_id between_jobs{auth::the_job, auth::the_job};

class peer_job_socket final : public peer_job_connection {
public:
  peer_job_socket(os::event_loop& loop, os::keyed_socket socket) : loop_(loop) { open(std::move(socket)); }
  peer_job_socket(os::event_loop& loop, const spawner::port_name& port) : loop_(loop) {
    call_.emplace(loop, port.contact, between_jobs, port.key, [this](auth::auth_connector::outcome result) {
      if (!result.socket) return owner_->on_closed(result.failures);
      open(std::move(result.socket));
      owner_->on_open();
    });
  }

  void send(const protocol::to_peer_job& message) override {
    if (link_) link_->queue(protocol::encode(message));
    flush();
  }
  void probe(const spawner::port_name& port) override {
    if (!probes_) probes_.emplace(loop_);
    probes_->send(port.contact, between_jobs, port.key, [this] { owner_->on_probe_answered(); });
  }
  void start_timer(std::chrono::nanoseconds delay) override {
    timer_.stop();
    timer_.start(delay);
  }

private:
  void open(os::keyed_socket socket) {
    watch_.emplace(loop_, link_.emplace(std::move(socket)).socket(), os::interest::reading,
                   [this] { serve(); });
  }
  void flush() {
    if (link_ && watch_) watch_->want(link_->flush() ? os::interest::reading : os::interest::both);
  }
  void serve() try {
    if (!link_) return;
    protocol::link& link = *link_;
    flush();
    const auto intake = link.receive();
    while (const auto frame = link.next_frame())
      owner_->on_message(protocol::decode<protocol::to_peer_job>(*frame));
    if (intake == protocol::link::intake::closed) owner_->on_closed("it has ended");
  } catch (const protocol::malformed& mistake) {
    owner_->on_closed(mistake.what());
  }

  os::event_loop& loop_;
  std::optional<auth::auth_connector> call_;
  std::optional<protocol::link> link_;
  std::optional<os::watch> watch_;
  std::optional<auth::liveness_probe> probes_;
  os::timer timer_{loop_, [this] { owner_->on_timer(); }};
};

}  // namespace

peer_job_sockets::peer_job_sockets(os::event_loop& loop, const protocol::job_settings& settings)
    : loop_(loop), settings_(settings), run_deferred_(loop, [this] {
        for (const auto& action : std::exchange(deferred_, {})) action();
      }) {}

protocol::contact peer_job_sockets::listen(const std::string& key, call_handler on_call) {
  const auto admit = [this, on_call = std::move(on_call)](const auth::connection_id&,
                                                          os::keyed_socket socket) {
    on_call(std::make_unique<peer_job_socket>(loop_, std::move(socket)));
  };
  return listener_.emplace(loop_, settings_.network, auth::the_job, key, admit).contact();
}

std::unique_ptr<peer_job_connection> peer_job_sockets::call(const spawner::port_name& port) {
  return std::make_unique<peer_job_socket>(loop_, port);
}

void peer_job_sockets::defer(std::function<void()> action) {
  deferred_.push_back(std::move(action));
  run_deferred_.start();
}

}  // namespace troupe::supervisor
