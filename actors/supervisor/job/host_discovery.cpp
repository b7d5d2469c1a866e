#include "actors/supervisor/job/host_discovery.hpp"

#include <fmt/core.h>

#include "os/host.hpp"
#include "os/io/stream.hpp"
#include "os/process/process.hpp"
#include "os/text.hpp"

namespace troupe::supervisor {
namespace {

constexpr std::chrono::seconds time_between_polls{1};

}  // namespace

spawner::host_list discover_hosts(const std::string& command) {
  os::pipe output = os::open_pipe();
  const os::descriptor null = os::open_null(), errors = os::file_holding("");
  const os::process shell = os::process::start({.file = "/bin/sh",
                                                .arguments = {"sh", "-c", command},
                                                .environment = os::environment(),
                                                .streams = {null.get(), output.writer.get(), errors.get()}});
  output.writer = {};
  const std::string text = os::read_all(output.reader.get());
  if (const os::exit_status status = shell.reap(); status.number() != 0) {
    ::lseek(errors.get(), 0, SEEK_SET);
    const std::string said = os::join(os::split(os::read_all(errors.get()).substr(0, 200), "\r\n"), "; ");
    throw std::runtime_error(fmt::format("the command of --discover-hosts {}{}{}", status.describe(),
                                         said.empty() ? "" : ": ", said));
  }
  spawner::host_list hosts = spawner::parse_host_file(text, "the output of --discover-hosts",
                                                      spawner::bare_host::slot_for_each_core);
  spawner::normalise_names(hosts);
  return hosts;
}

host_discovery::host_discovery(os::event_loop& loop, host_changes& changes,
                               std::function<void(const std::string&)> tell_user)
    : changes_(changes),
      tell_user_(std::move(tell_user)),
      next_poll_(loop, [this] { poll(); }),
      poller_(loop),
      resolver_(loop) {}

void host_discovery::follow(std::string command) {
  command_ = std::move(command);
  next_poll_.start(time_between_polls);
}

void host_discovery::start_from(const spawner::host_list& listed) {
  for (const spawner::host_entry& entry : listed) listed_.insert(entry.name);
}

void host_discovery::poll() {
  poller_.run([command = command_] { return discover_hosts(command); },
              [this](std::future<spawner::host_list> result) {
                next_poll_.start(time_between_polls);
                try {
                  apply(result.get());
                  last_problem_.clear();
                } catch (const std::exception& problem) {
                  if (std::exchange(last_problem_, problem.what()) != problem.what())
                    tell_user_(fmt::format("the hosts stay as they are: {}", problem.what()));
                }
              });
}

// A host that is lost while it is listed comes back only when it is listed anew.
void host_discovery::apply(const spawner::host_list& hosts) {
  if (!changes_.why_no_changes().empty()) return;
  std::map<std::string, spawner::host_entry> now;
  for (const spawner::host_entry& entry : hosts) {
    const auto [known, is_new] = now.try_emplace(entry.name, entry);
    if (!is_new) known->second.slots = known->second.slots.value_or(1) + entry.slots.value_or(1);
  }
  for (const auto& [name, entry] : now) {
    if (!listed_.insert(name).second || changes_.find(name)) continue;
    changes_.add(entry, [this, name = name](const std::string& refusal) {
      if (refusal.empty()) tell_user_(fmt::format("host {} is added", name));
    });
  }
  // So that the ranks can move to the new hosts.
  if (changes_.is_any_host_starting()) return;
  std::erase_if(listed_, [&](const std::string& name) {
    if (now.contains(name)) return false;
    if (changes_.find(name))
      changes_.drain(name, [this, name](const std::string& refusal) {
        if (!refusal.empty()) tell_user_(fmt::format("host {} is no longer listed, but {}", name, refusal));
      });
    return true;
  });
}

void host_discovery::add(const std::string& text, const host_changes::requester& answer) {
  resolve(text, answer, [this, answer](const spawner::host_entry& entry) { changes_.add(entry, answer); });
}

void host_discovery::drain(const std::string& name, const host_changes::requester& answer) {
  if (changes_.find(name)) return changes_.drain(name, answer);
  resolve(name, answer,
          [this, answer](const spawner::host_entry& entry) { changes_.drain(entry.name, answer); });
}

void host_discovery::resolve(const std::string& text, const host_changes::requester& answer,
                             std::function<void(const spawner::host_entry&)> then) {
  const auto work = [text] {
    spawner::host_list one = spawner::parse_host_list(text);
    if (one.size() != 1) throw std::invalid_argument("give one host at a time");
    spawner::normalise_names(one);
    return one[0];
  };
  resolver_.run(work, [answer, then = std::move(then)](std::future<spawner::host_entry> result) {
    try {
      then(result.get());
    } catch (const std::exception& mistake) {
      answer(mistake.what());
    }
  });
}

}  // namespace troupe::supervisor
