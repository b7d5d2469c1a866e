#include "actors/spawner/launch/signal_step.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <csignal>

#include "actors/spawner/launch/slurm_steps.hpp"
#include "os/host.hpp"
#include "os/text.hpp"

namespace troupe::spawner {
namespace {

constexpr std::string_view report_prefix = "troupe: signal ";

// A task is not told that its srun has been killed, and would hold up the end of a cancelled job. So after a
// SIGTERM it stays only for as long as it hears from mpiexec.
constexpr std::chrono::seconds keepalive_interval{1};
constexpr std::chrono::milliseconds longest_silence{5000};

}  // namespace

int signal_step::report_signals() {
  const os::descriptor signals = os::capture_signals(os::outside_signals());
  for (int limit_ms = -1;;) {
    std::array<pollfd, 2> sources{{{signals.get(), POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}}};
    if (::poll(sources.data(), sources.size(), limit_ms) == 0) return 0;
    while (const auto number = os::next_signal(signals.get())) {
      // Slurm suspends every process of a job by itself.
      if (*number != SIGTSTP &&
          os::write_all(STDOUT_FILENO, fmt::format("{}{}\n", report_prefix, *number)) != 0)
        return 0;
      if (*number == SIGTERM) limit_ms = longest_silence.count();
    }
    if (sources[1].revents != 0 && !os::read_some(STDIN_FILENO)) return 0;
  }
}

signal_step::signal_step(os::event_loop& loop, std::function<void(int)> on_signal,
                         std::function<void()> on_end)
    : on_signal_(std::move(on_signal)),
      on_end_(std::move(on_end)),
      keepalive_(loop,
                 [this] {
                   std::ignore = ::write(input_.get(), "\n", 1);
                   keepalive_.start(keepalive_interval);
                 }),
      starter_(loop) {
  os::pipe input = os::open_pipe(), output = os::open_pipe();
  input_ = std::move(input.writer);
  output_ = std::move(output.reader);
  os::stop_blocking(input_.get());
  on_output_.emplace(loop, output_.get(), os::interest::reading, [this] { read_report(); });
  os::command what{
      .file = "srun", .arguments = srun_of_one_task(), .environment = environment_for_step().of_srun};
  what.arguments.insert(what.arguments.end(), {os::installation_prefix() + "/libexec/troupe-node", flag});
  starter_.run(
      [what = std::move(what), in = std::move(input.reader), out = std::move(output.writer)]() mutable {
        const std::array streams{std::move(in), std::move(out), os::open_null()};
        what.streams = {streams[0].get(), streams[1].get(), streams[2].get()};
        return os::process::start_orphan(what);
      },
      [this](std::future<os::process> started) {
        try {
          srun_ = started.get();
        } catch (const std::runtime_error&) {
          end();
        }
      });
}

signal_step::~signal_step() {
  if (srun_ && !has_ended_) srun_->signal(SIGTERM);
}

void signal_step::close() {
  keepalive_.stop();
  input_ = {};
}

void signal_step::read_report() {
  const auto text = os::read_some(output_.get());
  if (!text) return end();
  unread_ += *text;
  const auto lines = os::split(unread_.substr(0, unread_.rfind('\n') + 1), "\n");
  unread_.erase(0, unread_.rfind('\n') + 1);
  for (const std::string& line : lines) {
    // A site's task prolog may print here too.
    if (!line.starts_with(report_prefix)) continue;
    const auto number = os::to_number(line.substr(report_prefix.size()), 1, SIGRTMAX);
    if (number == SIGTERM && input_) keepalive_.start(keepalive_interval);
    if (number) on_signal_(*number);
  }
}

void signal_step::end() {
  close();
  on_output_.reset();
  if (!std::exchange(has_ended_, true)) on_end_();
}

bool is_slurm_daemon(pid_t sender) {
  return os::read_proc(fmt::format("/proc/{}/comm", sender)) == "slurmstepd\n";
}

}  // namespace troupe::spawner
