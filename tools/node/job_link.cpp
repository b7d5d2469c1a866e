#include "tools/node/job_link.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include "os/io/network.hpp"
#include "os/io/stream.hpp"
#include "os/text.hpp"
#include "protocol/auth/auth_connector.hpp"
#include "protocol/auth/secret.hpp"
#include "protocol/wire/link.hpp"

namespace troupe {

namespace {

auth::auth_connector::outcome call_job(const protocol::contact& job_supervisor,
                                       const auth::connection_id& purpose, const std::string& key) {
  constexpr std::chrono::seconds connect_limit{8};
  os::event_loop loop;
  std::optional<auth::auth_connector::outcome> result;
  const auth::auth_connector attempt(
      loop, job_supervisor, purpose, key,
      [&](auth::auth_connector::outcome outcome) { result = std::move(outcome); });
  os::timer limit(
      loop, [&] { result = {.failures = "no answer from " + os::join(job_supervisor.addresses, ", ")}; });
  limit.start(connect_limit);
  while (!result) {
    loop.poll(os::instant::max());
    loop.fire_timers();
  }
  if (!result->socket) {
    throw std::runtime_error(
        fmt::format("cannot reach mpiexec on port {}: {}", job_supervisor.port, result->failures));
  }
  os::probe_when_idle(result->socket.file);  // While the job is suspended there are no heartbeats.
  return std::move(*result);
}

}  // namespace

std::string fetch_secret(const protocol::encrypted_bootstrap& given, protocol::host_index host) {
  const auth::key_pair own;
  os::write_all(STDOUT_FILENO, fmt::format("{} {} {}\n", protocol::key_announcement, host, own.public_key()));
  protocol::link link(
      call_job(given.launcher, {host, auth::the_job, auth::the_secret_request}, given.token).socket);
  ::fcntl(link.socket(), F_SETFL, 0);
  const auto answer = link.wait_for_frame();
  if (!answer) throw std::runtime_error("mpiexec no longer waits for this host");
  return own.decrypt(*answer);
}

os::keyed_socket connect_to_job(const protocol::contact& job_supervisor, protocol::node_config& config) {
  auto result = call_job(job_supervisor, {config.host, auth::the_job}, config.secret);
  config.launcher = {job_supervisor.port, {result.address}};
  return std::move(result.socket);
}

void await_hangup(const os::keyed_socket& link, const protocol::job_settings& settings) {
  ::shutdown(link.get(), SHUT_WR);
  os::event_loop loop;
  bool is_open = true;
  const os::watch reading(loop, link.get(), os::interest::reading,
                          [&] { is_open = os::read_some(link.get()).has_value(); });
  // After that long, the job supervisor has either heard why the host ended, or found it silent.
  const os::instant end = os::instant::clock::now() + settings.failure_timeout() / 6;
  while (is_open && os::instant::clock::now() < end) loop.poll(end);
}

}  // namespace troupe
