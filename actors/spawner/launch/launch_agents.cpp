#include "actors/spawner/launch/launch_agents.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <system_error>

#include "actors/spawner/launch/remote_environment.hpp"
#include "actors/spawner/launch/remote_shell.hpp"
#include "actors/spawner/launch/slurm_steps.hpp"
#include "os/host.hpp"
#include "os/io/stream.hpp"
#include "os/text.hpp"
#include "protocol/messages/node_bootstrap.hpp"
#include "protocol/wire/codec.hpp"

namespace troupe::spawner {
namespace {

constexpr std::size_t longest_output_tail = 1000;

std::string node_program() { return os::installation_prefix() + "/libexec/troupe-node"; }

}  // namespace

struct launch_agents::agent {
  struct started {
    os::process process;
    os::descriptor output;
  };

  static started start(const os::command& agent, std::string_view node_bootstrap) {
    const os::descriptor input = os::file_holding(node_bootstrap);
    os::pipe output = os::open_pipe();
    os::stop_blocking(output.reader.get());
    os::command what = agent;
    what.streams = {input.get(), output.writer.get(), output.writer.get()};
    // srun answers SIGTERM by killing its tasks. Slurm may send that to all that descends from a batch
    // script.
    const bool is_srun = what.file == "srun";
    return {is_srun ? os::process::start_orphan(what) : os::process::start(what), std::move(output.reader)};
  }

  agent(std::string program, host_group hosts) : program(std::move(program)), hosts(std::move(hosts)) {}

  std::string program;
  host_group hosts;
  std::optional<os::process> process;  ///< absent while it is being started
  std::shared_ptr<bootstrap_file> file;
  int pending_signal = 0;
  os::descriptor output;
  std::string output_tail;
  bool has_lost_host = false;
  std::optional<os::watch> on_output, on_exit;
  std::optional<os::timer> deadline;

  void signal(int number) {
    pending_signal = number;
    if (process) process->signal(number);
  }

  /// Keeps the end of what the agent says, which is shown only if it fails.
  bool listen(secret_delivery& delivery) {
    const auto text = os::read_some(output.get());
    if (!text) on_output.reset();
    output_tail += text.value_or("");
    delivery.read_keys(output_tail, hosts);
    output_tail.erase(0, output_tail.size() - std::min(output_tail.size(), longest_output_tail));
    return text && !text->empty();
  }
};

launch_agents::launch_agents(os::event_loop& loop, local_node& local, agent_settings settings,
                             callbacks owner)
    : loop_(loop), local_(local), settings_(std::move(settings)), owner_(std::move(owner)) {}

launch_agents::~launch_agents() {
  for (const auto& each : agents_) {
    if (!each.process) continue;
    each.process->signal(SIGKILL);
    each.process->reap();
  }
}

void launch_agents::start(const std::vector<host_view>& hosts) {
  std::map<std::string, protocol::host_index> indices;
  std::vector<std::string> names;
  for (protocol::host_index index = 0; index < hosts.size(); ++index) {
    if (started_.contains(index)) continue;
    const host_view& host = hosts[index];
    if (host.name == os::host_name()) {
      // A detached job's host must outlive this process.
      job_.is_detached() ? try_agent({node_program()}, {{host.name, index}}) : start_here(index);
    } else if (settings_.kind == launcher::ssh) {
      start_by_shell(host, index);
    } else if (settings_.kind == launcher::fork) {
      try_agent({node_program()}, {{host.name, index}});
    } else {
      indices[host.name] = index;
      names.push_back(host.name);
    }
  }
  if (names.empty()) return;
  for (auto& [members, srun] : steps_for(names, settings_.gres)) {
    host_group group;
    for (const std::string& name : members) group.emplace_back(name, indices[name]);
    srun.push_back(node_program());
    try_agent(std::move(srun), group);
  }
}

void launch_agents::start_here(protocol::host_index host) {
  local_.start(host);
  started_.insert(host);
  owner_.on_linked(host, local_.take_link());
}

void launch_agents::start_by_shell(const host_view& host, protocol::host_index index) {
  std::vector command{node_program()};
  const auto file = passes_input(settings_) ? nullptr : std::make_shared<bootstrap_file>();
  if (file) command.push_back(file->path());
  try_agent(remote_command(host, settings_, command), {{host.name, index}}, file);
}

void launch_agents::try_agent(std::vector<std::string> arguments, const host_group& hosts,
                              std::shared_ptr<bootstrap_file> file) try {
  start_agent(std::move(arguments), hosts, std::move(file));
} catch (const std::runtime_error& failure) {
  for (const auto& [name, index] : hosts) owner_.on_failed({index}, failure.what());
}

void launch_agents::skip_to(protocol::host_index first) {
  for (protocol::host_index host = 0; host < first; ++host) started_.insert(host);
}

void launch_agents::await(const std::vector<host_view>& hosts, os::descriptor first_link, auth::port port) {
  skip_to(hosts.size());
  for (protocol::host_index host = 1; host < hosts.size(); ++host) awaited_.insert(host);
  if (port.socket) listen(std::move(port));
  const auto give_up = [this, hosts] {
    for (protocol::host_index host = 1; host < hosts.size(); ++host) {
      if (awaited_.erase(host) > 0)
        owner_.on_failed({host}, fmt::format("cannot start on {}: no answer in {} s", hosts[host].name,
                                             start_limit.count()));
    }
  };
  awaited_deadline_.emplace(loop_, give_up).start(start_limit);
  owner_.on_linked(0, std::move(first_link));
}

const protocol::contact& launch_agents::listen(auth::port opened) {
  const auto on_admitted = [this](const auth::connection_id& purpose, os::keyed_socket link) {
    if (purpose.from == auth::the_control_client) return owner_.on_control_client(std::move(link));
    if (purpose.from == auth::the_secret_request)
      return delivery_.on_request(purpose.caller, std::move(link));
    admit(purpose.caller, std::move(link));
  };
  if (!listener_)
    listener_ = std::make_unique<auth::auth_listener>(
        loop_, opened.socket ? std::move(opened) : auth::open_port(job_.network), auth::the_job, secret_,
        on_admitted, owner_.on_probe);
  return listener_->contact();
}

void launch_agents::start_agent(std::vector<std::string> arguments, host_group hosts,
                                std::shared_ptr<bootstrap_file> file) {
  const bool by_ssh = settings_.kind != launcher::slurm;
  const protocol::node_bootstrap node_bootstrap{
      job_,
      secret_,
      listen(),
      hosts,
      by_ssh ? environment_for_ssh() : environment_for_step().of_ranks,
      settings_.inherited,
      settings_.epoch};
  const protocol::node_input given = sends_input_in_clear(arguments[0])
                                         ? protocol::node_input(delivery_.encrypt(node_bootstrap))
                                         : node_bootstrap;
  // ssh may ask at the terminal for a password. srun would take a Ctrl-C as meant for itself.
  os::command what{.file = arguments[0],
                   .arguments = arguments,
                   .environment = by_ssh ? os::environment() : environment_for_step().of_srun,
                   .own_group = !by_ssh};
  for (const auto& [name, index] : hosts) {
    started_.insert(index);
    awaited_.insert(index);
  }
  const auto added = agents_.emplace(agents_.end(), std::move(arguments[0]), std::move(hosts));
  added->file = file;
  added->deadline
      .emplace(loop_, [this, added] { fail(*added, fmt::format("no answer in {} s", start_limit.count())); })
      .start(start_limit);
  starter_.run(
      [what = std::move(what), file = std::move(file),
       input = TROUPE_VERSION "\n" + protocol::encode(given).bytes] {
        if (file) file->write(input);
        return agent::start(what, input);
      },
      [this, added](std::future<agent::started> result) {
        try {
          auto [process, output] = result.get();
          added->process = std::move(process);
          added->output = std::move(output);
        } catch (const std::runtime_error& failure) {
          return on_agent_exit(added, failure.what());
        }
        watch(added);
      });
}

void launch_agents::watch(std::list<agent>::iterator added) {
  if (!added->process) return;
  if (added->pending_signal != 0) added->signal(added->pending_signal);
  added->on_output.emplace(loop_, added->output.get(), os::interest::reading, [this, added] {
    added->listen(delivery_);
    // srun goes on when one of its tasks fails, as in "srun: error: node2: task 0: Exited with exit code 2".
    if (added->output_tail.find(": Exited with exit code") != std::string::npos)
      fail(*added, "a task of srun failed");
  });
  added->on_exit.emplace(loop_, added->process->handle(), os::interest::reading,
                         [this, added] { on_agent_exit(added); });
}

void launch_agents::admit(protocol::host_index host, os::keyed_socket link) {
  delivery_.forget(host);
  if (awaited_.erase(host) > 0) owner_.on_linked(host, std::move(link));
}

void launch_agents::on_agent_exit(std::list<agent>::iterator ended, std::string cause) {
  for (int reads = 0; reads < 4 && ended->listen(delivery_);) ++reads;
  if (const auto& process = ended->process) {
    const auto status = process->status() ? process->reap() : process->status_of_stranger();
    cause = ended->program + " " + (status ? status->describe() : "has ended");
  }
  fail(*ended, cause);
  agents_.erase(ended);
  owner_.on_agent_ended();
}

void launch_agents::fail(agent& culprit, const std::string& cause) {
  std::vector<std::string> names;
  std::vector<protocol::host_index> hosts;
  for (const auto& [name, index] : culprit.hosts) {
    if (awaited_.erase(index) == 0) continue;
    delivery_.forget(index);
    names.push_back(name);
    hosts.push_back(index);
  }
  if (names.empty()) return;
  culprit.signal(SIGKILL);
  const std::string said = os::join(os::split(culprit.output_tail, "\r\n"), "; ");
  owner_.on_failed(hosts, fmt::format("cannot start on {}: {}{}{}", os::join(names, ", "), cause,
                                      said.empty() ? "" : ": ", said));
}

void launch_agents::release(protocol::host_index host, bool has_acknowledged) {
  delivery_.forget(host);
  if (local_.is_running_as(host)) {
    std::set<pid_t> spared;
    for (const auto& each : agents_) {
      if (each.process) spared.insert(each.process->pid());
    }
    return local_.end(has_acknowledged, std::move(spared));
  }
  for (auto& each : agents_) {
    if (std::erase_if(each.hosts, [&](const auto& entry) { return entry.second == host; }) == 0) continue;
    // An agent would wait long for a host that is lost.
    each.has_lost_host |= !has_acknowledged;
    if (each.hosts.empty() && each.has_lost_host) each.signal(SIGTERM);
  }
}

void launch_agents::stop_starting() {
  for (const auto host : std::exchange(awaited_, {})) release(host, false);
}

}  // namespace troupe::spawner
