#include "actors/spawner/launch/local_node.hpp"

#include <csignal>

#include "os/home_processor.hpp"
#include "os/io/local_socket.hpp"
#include "os/io/stream.hpp"

namespace troupe::spawner {

void local_node::start(protocol::host_index host) {
  if (process_) return;
  config_.host = host;
  auto ends = os::socket_pair();
  // The move below narrows the child's affinity for a moment. A thread that the child started then would keep
  // that affinity, and pass it to ranks. So the child waits until this pipe closes, on return.
  os::pipe moving = os::open_pipe();
  process_ = os::process::fork({ends.second.get(), moving.reader.get()}, [&] {
    os::read_all(std::exchange(moving.reader, {}).get());
    return run_node_(config_, std::move(ends.second));
  });
  os::move_to_another_processor(process_->pid());
  link_ = std::move(ends.first);
}

void local_node::end(bool has_acknowledged, std::set<pid_t> spared) {
  if (!process_) return;
  process_->signal(SIGKILL);
  process_->reap();
  process_.reset();
  if (has_acknowledged) return;
  spared.insert(inherited_children_.begin(), inherited_children_.end());
  os::kill_descendants(std::move(spared));
}

}  // namespace troupe::spawner
