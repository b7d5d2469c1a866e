#include "actors/inspection/errand.hpp"

#include <csignal>
#include <system_error>

#include "actors/protocol/codec.hpp"
#include "os/host.hpp"
#include "os/stream.hpp"

namespace troupe::inspection {

errand::errand(os::event_loop& loop, const stack_order& order, os::duration limit, callback on_done)
    : on_done_(std::move(on_done)), limit_(loop, [this] { finish(); }) {
  try {
    const std::string program = os::installation_prefix() + "/libexec/troupe-stacks";
    const os::descriptor input = os::file_holding(protocol::encode(order).bytes), no_errors = os::open_null();
    os::pipe output = os::open_pipe();
    // With these, libdw would ask a server for debugging data.
    auto environment = os::environment();
    std::erase_if(environment, [](const std::string& entry) { return entry.starts_with("DEBUGINFOD_"); });
    helper_ = os::process::start({.file = program,
                                  .arguments = {program},
                                  .environment = std::move(environment),
                                  .streams = {input.get(), output.writer.get(), no_errors.get()}});
    output_ = std::move(output.reader);
    on_output_.emplace(loop, output_.get(), os::interest::reading, [this] { read(); });
    limit_.start(limit);
  } catch (const std::system_error&) {
    limit_.start();
  }
}

// It is reaped with the orphans.
errand::~errand() {
  if (helper_) helper_->signal(SIGKILL);
}

void errand::read() {
  const auto more = os::read_some(output_.get());
  if (!more) return finish();
  received_ += *more;
}

void errand::finish() {
  on_output_.reset();
  limit_.stop();
  stack_delivery delivered;
  try {
    delivered = protocol::decode<stack_delivery>(received_);
  } catch (const protocol::malformed&) {
    delivered = {};
  }
  const callback on_done = std::move(on_done_);
  on_done(std::move(delivered));
}

}  // namespace troupe::inspection
