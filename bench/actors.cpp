// The native API's speed, and that of CAF's own caf::io on the same actors. actors.py runs it.
//
//   mpiexec -n 2 actors requests     microseconds for a request to the other rank and its answer
//   actors caf-io POLICY             the same between two processes over caf::io, with that scheduler
//   mpiexec -n 2 actors pool         microseconds for each of many empty tasks
#include <sys/wait.h>
#include <unistd.h>
#include <caf/io/all.hpp>
#include <troupe/actors.hpp>

#include <cstdio>
#include <string_view>

namespace {

using namespace std::chrono_literals;

constexpr int requests = 10'000, tasks = 200'000;

/// Times the second of two runs.
template <class Work>
void measure(const char* row, int count, Work work) {
  work(count / 10);
  const auto start = std::chrono::steady_clock::now();
  work(count);
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  std::printf("%s %.3f\n", row, time.count() / count);
}

[[noreturn]] void give_up(const caf::error& problem) {
  std::fprintf(stderr, "actors: %s\n", troupe::describe(problem).c_str());
  std::abort();
}

caf::behavior count_down() {
  return {[](int left) { return left - 1; }};
}

void ask_until_zero(caf::event_based_actor* self, const caf::actor& server, int left) {
  if (left == 0) return;
  self->request(server, 10s, left)
      .then([self, server](int fewer) { ask_until_zero(self, server, fewer); },
            [](caf::error& problem) { give_up(problem); });
}

void measure_requests(caf::actor_system& system, const caf::actor& server) {
  const caf::scoped_actor self{system};
  measure("from-actor", requests,
          [&](int left) { self->wait_for(system.spawn(ask_until_zero, server, left)); });
  measure("from-main", requests, [&](int left) {
    while (left > 0) {
      self->request(server, 10s, left)
          .receive([&](int fewer) { left = fewer; }, [](caf::error& problem) { give_up(problem); });
    }
  });
}

template <class Value>
Value value_of(caf::expected<Value> outcome) {
  if (!outcome) give_up(outcome.error());
  return *outcome;
}

void over_caf_io(const std::string& policy) {
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) give_up(caf::sec::runtime_error);
  const pid_t server = ::fork();
  caf::actor_system_config config;
  config.load<caf::io::middleman>().set("scheduler.policy", caf::atom_from_string(policy));
  config.set("scheduler.max-threads", 1);
  caf::actor_system system(config);
  std::uint16_t port = 0;
  if (server == 0) {
    port = value_of(system.middleman().publish(system.spawn(count_down), 0, "127.0.0.1"));
    if (::write(ends[1], &port, sizeof port) != sizeof port) give_up(caf::sec::runtime_error);
    return;
  }
  ::close(ends[1]);
  if (::read(ends[0], &port, sizeof port) != sizeof port) give_up(caf::sec::runtime_error);
  const caf::actor far = value_of(system.middleman().remote_actor("127.0.0.1", port));
  measure_requests(system, far);
  caf::anon_send_exit(far, caf::exit_reason::user_shutdown);
  ::waitpid(server, nullptr, 0);
}

void nothing() {}

void measure_pool() {
  troupe::pool workers;
  measure("empty-task", tasks, [&](int count) {
    std::vector<std::future<void>> futures(count);
    for (auto& future : futures) future = workers.submit<nothing>();
    for (auto& future : futures) future.get();
  });
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode == "caf-io" && argc == 3) {
    over_caf_io(argv[2]);
  } else if (mode == "requests" || mode == "pool") {
    troupe::actor_system actors;
    if (actors.rank() != 0) return 0;
    if (mode == "pool") measure_pool();
    if (mode == "requests") measure_requests(actors, troupe::spawn<count_down>(troupe::elsewhere()));
  } else {
    std::fputs("usage: actors requests | pool | caf-io stealing|sharing\n", stderr);
    return 2;
  }
}
