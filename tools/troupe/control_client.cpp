#include "tools/troupe/control_client.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <thread>

#include "failover/job_directory.hpp"
#include "inspection/diagnose/wording.hpp"
#include "os/host.hpp"
#include "os/io/local_socket.hpp"
#include "os/io/network.hpp"
#include "os/text.hpp"
#include "protocol/auth/auth_connector.hpp"

namespace troupe::tool {
namespace {

os::keyed_socket call(const failover::supervisor_address& address) {
  os::event_loop loop;
  std::optional<os::keyed_socket> socket;
  const auth::auth_connector attempt(
      loop, address.reachable_at, {auth::the_job, auth::the_job, auth::the_control_client}, address.secret,
      [&](auth::auth_connector::outcome result) { socket = std::move(result.socket); });
  for (const deadline limit = within(std::chrono::seconds(1)); !socket && deadline::clock::now() < limit;
       loop.fire_timers())
    loop.poll(limit);
  return socket ? std::move(*socket) : os::keyed_socket();
}

/// Waits for as long as it may take the hosts to elect another supervisor.
os::keyed_socket connect_to(const job_address& job) {
  if (job.directory.empty()) return os::connect_locally(job.socket);
  const failover::job_directory directory(job.directory);
  for (const deadline start = deadline::clock::now(); !directory.status();
       std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    failover::supervisor_address address;
    try {
      address = directory.address();
    } catch (const std::runtime_error&) {
      if (directory.status()) break;
      throw;
    }
    if (os::keyed_socket socket = call(address)) return os::probe_when_idle(socket.file), std::move(socket);
    if (deadline::clock::now() > start + 5 * std::chrono::milliseconds(address.failure_timeout_ms))
      throw std::runtime_error(fmt::format(
          "{} has no status, and its supervisor cannot be reached: all its hosts may be lost", job.name()));
  }
  return {};
}

}  // namespace

std::vector<job_address> find_jobs() {
  // Each connection is listed under its listener's name too.
  std::map<std::string, std::int32_t> numbers;
  const std::string prefix = inspection::socket_prefix();
  std::ifstream sockets("/proc/net/unix");
  for (std::string line; std::getline(sockets, line);) {
    const auto start = line.find(" @" + prefix);
    if (start == std::string::npos) continue;
    const std::string name = line.substr(start + 2), rest = name.substr(prefix.size());
    if (const auto number = os::to_number(rest.substr(0, rest.find('-')), 1, INT32_MAX))
      numbers[name] = *number;
  }
  std::vector<job_address> jobs;
  jobs.reserve(numbers.size());
  for (const auto& [name, number] : numbers) jobs.push_back({number, name});
  std::ranges::sort(jobs, {}, &job_address::number);
  return jobs;
}

bool is_job_directory(const std::string& path) {
  std::error_code ignored;
  return !path.empty() &&
         std::filesystem::exists(failover::job_directory(path).path_of(failover::job_file::journal), ignored);
}

job_address choose_job(const std::string& wanted) {
  std::vector<job_address> jobs = find_jobs();
  if (!wanted.empty()) {
    const auto number = os::to_number(wanted, 1, INT32_MAX);
    if (is_job_directory(wanted)) return {.directory = wanted};
    if (!number)
      throw std::invalid_argument(fmt::format(
          "'{}' is not a job's number (troupe ps lists them), nor the directory of a detached job", wanted));
    std::erase_if(jobs, [&](const job_address& job) { return job.number != *number; });
    if (jobs.empty())
      throw job_gone(fmt::format("you have no job {} on {}: it may have ended", wanted, os::host_name()));
  }
  if (jobs.empty()) throw job_gone(fmt::format("you have no job running on {}", os::host_name()));
  if (jobs.size() == 1) return jobs.front();
  std::vector<std::string> numbers;
  numbers.reserve(jobs.size());
  for (const job_address& job : jobs) numbers.push_back(std::to_string(job.number));
  throw std::invalid_argument(fmt::format(
      "you have several jobs, so name one of {} (troupe ps describes them)", inspection::listed(numbers)));
}

control_client::control_client(const job_address& job) : name_(job.name()), link_(connect_to(job)) {
  if (link_.socket() < 0) throw job_gone(fmt::format("{} has ended", name_));
}

void control_client::send(const inspection::request& query, deadline limit) {
  if (const std::string_view release = next_frame(limit); release != TROUPE_VERSION) {
    throw std::runtime_error(
        fmt::format("{} runs Troupe {}, so it needs the troupe command of that version", name_, release));
  }
  link_.queue({TROUPE_VERSION});
  link_.queue(protocol::encode(query));
  link_.wait_until_flushed();
}

std::string_view control_client::next_frame(deadline limit) {
  constexpr int turn_ms = 100;
  for (;;) {
    if (const auto frame = link_.next_frame()) return *frame;
    if (pollfd readable{link_.socket(), POLLIN};
        ::poll(&readable, 1, limit == deadline::max() ? -1 : turn_ms) > 0) {
      if (link_.receive() == protocol::link::intake::closed)
        throw job_gone(fmt::format("{} has ended", name_));
    } else if (std::chrono::steady_clock::now() > limit) {
      throw std::runtime_error(fmt::format("{} is not answering: it may be suspended", name_));
    }
  }
}

inspection::snapshot fetch_snapshot(const job_address& job,
                                    const inspection::requests::take_snapshot& query) {
  control_client client(job);
  client.send(query);
  return client.receive<inspection::snapshot>();
}

}  // namespace troupe::tool
