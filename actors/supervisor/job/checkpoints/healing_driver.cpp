#include "actors/supervisor/job/checkpoints/healing_driver.hpp"

namespace troupe::supervisor {
namespace {

/// As much as an unprivileged process can make a pipe hold, so it has all that the first rank has yet to
/// read.
constexpr std::uint64_t input_window = 2 << 20;
constexpr std::uint64_t input_window_of_a_body = 256 << 20;

}  // namespace

healing_driver::healing_driver(os::event_loop& loop, const job_request& request, job_dispatcher& dispatcher,
                               job_dispatcher::driver& out, callbacks owner)
    : request_(request),
      dispatcher_(dispatcher),
      out_(out),
      owner_(std::move(owner)),
      storage_(
          loop, request.checkpoints, [this](const std::string& cause) { dispatcher_.job().stop(1, cause); },
          owner_.on_idle),
      healer_({request.heal, request.checkpoints != nullptr, dispatcher.job(), dispatcher.hosts(), storage_,
               *this}),
      input_(loop, [this](const std::string& text) { replay_.on_read(text); }) {
  dispatcher_.heal_with(healer_);
  if (!request.heal.takes_checkpoints) replay_.set_window(input_window);
}

input_replay::effects healing_driver::replay_effects() {
  const auto stop = [this](const char* reason) {
    return [this, reason] { dispatcher_.job().stop(1, reason); };
  };
  return {
      .read_next = [this] { input_.read_next(); },
      .give =
          [this](std::string text) { to_host(input_host_.value_or(0), protocol::input{std::move(text)}); },
      .on_too_short = stop("cannot resume: the standard input is shorter than it was"),
      .on_forgotten = stop("cannot go back: too much standard input has been read. Give it as a file")};
}

void healing_driver::feed_input(protocol::host_index host, std::uint64_t offset) {
  input_host_ = host;
  if (!request_.adopted) replay_.start_at(offset);
}

void healing_driver::keep_more_input() { replay_.set_window(input_window_of_a_body); }

}  // namespace troupe::supervisor
