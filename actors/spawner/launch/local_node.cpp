#include "actors/spawner/launch/local_node.hpp"

#include <sched.h>

#include <csignal>

#include "actors/spawner/hosts/topology.hpp"
#include "os/io/local_socket.hpp"
#include "os/io/stream.hpp"
#include "protocol/wire/codec.hpp"

namespace troupe::spawner {
namespace {

/// The kernel may queue a new process behind its parent while other processors idle. It stays unbound.
void move_to_another_processor(pid_t process) {
  cpu_set_t allowed;
  if (::sched_getaffinity(process, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(::sched_getcpu(), &others);
  if (::sched_setaffinity(process, sizeof others, &others) == 0)
    ::sched_setaffinity(process, sizeof allowed, &allowed);
}

std::optional<protocol::host_processors> read_processors(os::descriptor pipe) {
  const std::string found = os::read_all(pipe.get());
  return found.empty() ? std::nullopt : std::optional(protocol::decode<protocol::host_processors>(found));
}

}  // namespace

void local_node::start(protocol::host_index host) {
  if (process_) return;
  config_.host = host;
  auto ends = os::socket_pair();
  os::pipe processors = os::open_pipe();
  process_ = os::process::fork({ends.second.get(), processors.reader.get()}, [&] {
    return run_node_(config_, std::move(ends.second), read_processors(std::move(processors.reader)));
  });
  processors.reader = {};
  move_to_another_processor(process_->pid());
  link_ = std::move(ends.first);
  // Only the node supervisor can report that hwloc has failed.
  if (!config_.settings.uses_hwloc)
    os::write_all(processors.writer.get(), protocol::encode(discover_processors(false)).bytes);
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
