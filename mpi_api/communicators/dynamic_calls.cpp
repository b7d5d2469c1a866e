// Dynamic process management: spawn, ports, accept, connect, join and the name service.
#include "calls/dynamic.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <cstring>
#include <filesystem>

#include "actors/collective/constructors/construction.hpp"
#include "actors/collective/constructors/dpm_operation.hpp"
#include "model/settings.hpp"
#include "mpi_api/communicators/parent.hpp"
#include "os/io/stream.hpp"
#include "os/process/limits.hpp"

namespace troupe::api {
namespace {

using namespace std::chrono_literals;
using protocol::topic;

constexpr std::size_t max_host_file_size = 4 << 20, max_spawn_size = 16 << 20, max_service_length = 64 << 10;

/// A handle is reused once it is freed, so the context says whether it is still the parent's.
MPI_Comm parent_handle = MPI_COMM_NULL;

/// The action that the root's arguments ask for, or nothing at other ranks. If `read` throws, all members get
/// the error.
template <class Reader>
std::optional<protocol::dpm_action> action_of_root(const comm_object& comm, int root, Reader read) {
  if (root < 0 || root >= comm.core->size())
    fail(error_class::root, "root is {}, but the communicator has {} ranks", root, comm.core->size());
  if (root != comm.core->rank()) return std::nullopt;
  try {
    return read();
  } catch (const error& problem) {
    return protocol::dpm_error{problem.kind(), problem.what()};
  } catch (const std::system_error& failure) {
    return protocol::dpm_error{error_class::spawn, failure.what()};
  }
}

void run_dpm(dpm_operation& operation) {
  rank_actor& rank = supervised_rank();
  rank.progress().read_mail();
  rank.run(operation);
}

/// `own` is the call's class of error. A supervisor that takes over does not know which call it interrupts.
const ref<communicator>& outcome_of(const dpm_operation& operation, error_class own) {
  const error_class kind = operation.result().error;
  if (operation.result().failed()) throw error(kind == error_class::spawn ? own : kind, operation.explain());
  return operation.intercommunicator();
}

// -- Spawning -----------------------------------------------------------------------------------------------

/// The root reads the file, since it is on the root's host, which need not be mpiexec's.
std::string read_host_file(const std::string& path) {
  const os::descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail(error_class::spawn, "cannot read the host file {}: {}", path, os::describe_error(errno));
  std::string content;
  while (const auto part = os::read_some(file.get())) {
    content += *part;
    if (content.size() > max_host_file_size)
      fail(error_class::spawn, "{} is too large for a host file", path);
  }
  return content;
}

/// The text of a spawn travels in one message, so it is counted as it is copied.
class spawn_text {
public:
  std::string take(std::string_view text) {
    size_ += sizeof(std::size_t) + text.size();
    if (size_ > max_spawn_size)
      fail(error_class::spawn, "the commands, arguments, info and host files of a spawn exceed {} MiB",
           max_spawn_size >> 20);
    return std::string(text);
  }

private:
  std::size_t size_ = 0;
};

protocol::spawn_command command_of(const char* program, char** arguments, int count, const info& hints,
                                   spawn_text& text) {
  const auto hint = [&](const char* key) { return text.take(hints.find(key).value_or("")); };
  const auto directory = hint("wdir");
  protocol::spawn_command command{
      .arguments = {text.take(arg::string(program, "command"))},
      .count = arg::natural(count, "maxprocs"),
      .directory = text.take(
          std::filesystem::absolute(directory.empty() ? std::filesystem::current_path().native() : directory)
              .native()),
      .search_path = hint("path"),
      .environment = hint("env"),
      .error_handler = hint("mpi_initial_errhandler"),
      .soft = hint("soft"),
      .hosts = hint("host"),
      .added_hosts = hint("add-host"),
      .host_file_name = hint("hostfile")};
  for (; arguments != MPI_ARGV_NULL && *arguments != nullptr; ++arguments)
    command.arguments.push_back(text.take(*arguments));
  return command;
}

protocol::dpm_action spawn_of(std::vector<protocol::spawn_command> commands, spawn_text& text) {
  if (std::ranges::all_of(commands, [](const auto& command) { return command.count == 0; }))
    fail(error_class::arg, "no process is asked for");
  protocol::spawn_action action{std::move(commands), std::filesystem::current_path()};
  try {
    for (auto& command : action.commands) {
      if (!command.host_file_name.empty())
        command.host_file = text.take(read_host_file(command.host_file_name));
    }
  } catch (const error& problem) {
    action.obstacle = problem.what();
  }
  return action;
}

void spawn(comm_object& comm, int root, std::optional<protocol::dpm_action> action, MPI_Comm& intercomm,
           int* codes) {
  dpm_operation operation(*comm.core, root, std::move(action));
  run_dpm(operation);
  if (codes != MPI_ERRCODES_IGNORE) {
    for (const auto& [wanted, started] : operation.counts())
      codes = std::fill_n(std::fill_n(codes, started, MPI_SUCCESS), wanted - started, MPI_ERR_SPAWN);
  }
  intercomm = publish(outcome_of(operation, error_class::spawn), comm).handle();
}

// -- Ports --------------------------------------------------------------------------------------------------

std::string_view bounded(std::string_view port) {
  if (port.empty() || port.size() >= MPI_MAX_PORT_NAME)
    fail(error_class::port, "port_name has {} characters, but must have from 1 to {}", port.size(),
         MPI_MAX_PORT_NAME - 1);
  return port;
}

std::string_view bounded_service(std::string_view name, error_class otherwise = error_class::service) {
  if (name.size() > max_service_length)
    fail(otherwise, "service_name has {} characters, but can have at most {}", name.size(),
         max_service_length);
  return name;
}

template <class Action>
MPI_Comm accept_or_connect(const char* port, MPI_Info hints, int root, comm_object& comm) {
  std::optional<std::chrono::milliseconds> time_limit;
  auto action = action_of_root(comm, root, [&] {
    if (const auto text = arg::hints(hints, "info").find("timeout")) {
      time_limit.emplace(definition_of(setting::connect_timeout).parse(*text, "the info key timeout"));
    } else if (std::is_same_v<Action, protocol::connect_action>) {
      time_limit.emplace(value_of(setting::connect_timeout));
    }
    if (port == nullptr) fail(error_class::port, "port_name is a null pointer");
    return Action{std::string(bounded(port))};
  });
  dpm_operation operation(*comm.core, root, std::move(action));
  operation.set_time_limit(time_limit);
  run_dpm(operation);
  return publish(outcome_of(operation, error_class::port), comm).handle();
}

/// Keeps the rank awake, for waits on the program's own socket, which the progress engine does not watch.
struct poll_timer final : task {
  explicit poll_timer(progress_engine& engine) : engine(engine) { engine.schedule(*this); }
  bool run() override {
    engine.schedule_after(2ms, *this);
    return true;
  }

  progress_engine& engine;
};

bool is_ready(int socket, short events) {
  pollfd watched{socket, events, 0};
  return ::poll(&watched, 1, 0) > 0;
}

/// What each side of MPI_Comm_join tells the other.
struct join_info {
  process_id process;
  std::array<char, MPI_MAX_PORT_NAME> port;
};

join_info exchange_join_info(int socket, const join_info& own) {
  if (::send(socket, &own, sizeof own, MSG_NOSIGNAL) != sizeof own)
    fail(error_class::arg, "cannot write to the socket {}: {}", socket, os::describe_error(errno));
  join_info theirs{};
  for (std::size_t received = 0; received < sizeof theirs;) {
    this_rank().progress().wait_until([&] { return is_ready(socket, POLLIN); });
    const auto count =
        ::recv(socket, reinterpret_cast<char*>(&theirs) + received, sizeof theirs - received, 0);
    if (count <= 0) fail(error_class::port, "the other side has closed the socket");
    received += count;
  }
  theirs.port.back() = '\0';
  return theirs;
}

ref<communicator> join_over(int socket, const std::string& port) {
  rank_actor& rank = this_rank();
  poll_timer awake(rank.progress());
  join_info own{rank.id()};
  copy_text(port, own.port.data(), own.port.size());
  const join_info theirs = exchange_join_info(socket, own);
  const bool accepts = own.process < theirs.process;
  const auto alone =
      make_ref<communicator>(rank, rank.make_unique_context(false), make_ref<group>(std::vector{rank.id()}));
  dpm_operation operation(*alone, 0,
                          accepts ? protocol::dpm_action(protocol::accept_action{port})
                                  : protocol::connect_action{theirs.port.data()});
  operation.start();
  rank.progress().wait_until([&] {
    // Only the socket can tell of the death of a process that has not connected yet.
    if (operation.is_pending() && accepts && is_ready(socket, POLLRDHUP))
      operation.withdraw({error_class::port, "the other side has closed the socket"});
    return !operation.is_pending();
  });
  return outcome_of(operation, error_class::port);
}

}  // namespace

void comm_spawn(const char* command, char** argv, int maxprocs, MPI_Info hints, int root, comm_object& comm,
                MPI_Comm& intercomm, int* array_of_errcodes) {
  const auto read = [&] {
    spawn_text text;
    return spawn_of({command_of(command, argv, maxprocs, arg::hints(hints, "info"), text)}, text);
  };
  spawn(comm, root, action_of_root(comm, root, read), intercomm, array_of_errcodes);
}

void comm_spawn_multiple(int count, char** array_of_commands, char*** array_of_argv,
                         const int* array_of_maxprocs, const MPI_Info* array_of_info, int root,
                         comm_object& comm, MPI_Comm& intercomm, int* array_of_errcodes) {
  const auto read = [&] {
    const auto programs = arg::array(array_of_commands, arg::natural(count, "count"), "array_of_commands");
    const auto counts = arg::array(array_of_maxprocs, count, "array_of_maxprocs");
    const auto hints = arg::array(array_of_info, count, "array_of_info");
    std::vector<protocol::spawn_command> commands;
    spawn_text text;
    commands.reserve(count);
    for (int index = 0; index < count; ++index) {
      commands.push_back(command_of(programs[index],
                                    array_of_argv == MPI_ARGVS_NULL ? nullptr : array_of_argv[index],
                                    counts[index], arg::hints(hints[index], "array_of_info"), text));
    }
    return spawn_of(std::move(commands), text);
  };
  spawn(comm, root, action_of_root(comm, root, read), intercomm, array_of_errcodes);
}

void define_parent() {
  rank_actor& rank = this_rank();
  std::vector<process_id> everyone = rank.welcome().parents;
  if (everyone.empty()) return;
  const auto boundary = static_cast<int>(everyone.size());
  everyone.insert(everyone.end(), rank.world()->members().begin(), rank.world()->members().end());
  auto core = make_ref<communicator>(rank, protocol::family_context(rank.welcome().world_context),
                                     make_ref<group>(std::move(everyone)), boundary);
  comm_object& family = publish(make_ref<comm_object>(std::move(core), &initial_error_handler()));
  family.name = "MPI_COMM_PARENT";
  parent_handle = family.handle();
}

void comm_get_parent(MPI_Comm& parent) {
  const context_id family = protocol::family_context(this_rank().welcome().world_context);
  const comm_object* object = comms.find(parent_handle);
  if (object != nullptr && object->core->context() == family) parent = parent_handle;
}

void comm_disconnect(MPI_Comm& comm) {
  comm_object& object = comms.at(comm, "comm");
  if (!comms.is_dynamic(comm)) fail(error_class::comm, "{} cannot be disconnected", object.name);
  object.attributes.erase_all(object.handle_number);
  // As with freeing (fault rule 10), a death or a revocation is no reason to stay connected.
  collective last_barrier(*object.core, algorithm::barrier);
  rank_actor& rank = this_rank();
  rank.run(last_barrier);
  const auto is_unfinished = [&](const request& freed) {
    const auto* work = dynamic_cast<const transfer*>(&freed);
    return work != nullptr && &work->comm() == object.core.get() && !work->is_stalled();
  };
  rank.progress().wait_until([&] { return !rank.detached().has_any(is_unfinished); });
  comms.remove(std::exchange(comm, MPI_COMM_NULL));
}

void open_port(const info& /*hints*/, char* port_name) {
  copy_text(inquire(supervised_rank(), topic::open_port, "", ""), port_name, MPI_MAX_PORT_NAME);
}

void close_port(std::string_view port_name) {
  inquire(supervised_rank(), topic::close_port, "", bounded(port_name));
}

void comm_accept(const char* port_name, MPI_Info hints, int root, comm_object& comm, MPI_Comm& newcomm) {
  newcomm = accept_or_connect<protocol::accept_action>(port_name, hints, root, comm);
}

void comm_connect(const char* port_name, MPI_Info hints, int root, comm_object& comm, MPI_Comm& newcomm) {
  newcomm = accept_or_connect<protocol::connect_action>(port_name, hints, root, comm);
}

void comm_join(int fd, MPI_Comm& intercomm) {
  const std::string port = inquire(supervised_rank(), topic::open_port, "", "");
  ref<communicator> joined;
  try {
    joined = join_over(fd, port);
  } catch (const error&) {
    close_port(port);
    throw;
  }
  close_port(port);
  const comm_object* self = comms.find(MPI_COMM_SELF);
  intercomm = publish(make_ref<comm_object>(std::move(joined), self != nullptr ? self->handler().get()
                                                                               : &initial_error_handler()))
                  .handle();
}

void publish_name(std::string_view service_name, const info& /*hints*/, std::string_view port_name) {
  inquire(supervised_rank(), topic::publish_name, bounded_service(service_name), bounded(port_name));
}

void lookup_name(std::string_view service_name, const info& /*hints*/, char* port_name) {
  copy_text(
      inquire(supervised_rank(), topic::lookup_name, bounded_service(service_name, error_class::name), ""),
      port_name, MPI_MAX_PORT_NAME);
}

void unpublish_name(std::string_view service_name, const info& /*hints*/, std::string_view port_name) {
  inquire(supervised_rank(), topic::unpublish_name, bounded_service(service_name), bounded(port_name));
}

}  // namespace troupe::api
