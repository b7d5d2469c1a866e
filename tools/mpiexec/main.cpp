// mpiexec: reads its command line, and becomes the job supervisor.
#include <fmt/core.h>
#include <sys/stat.h>

#include <fstream>

#include "actors/spawner/hosts/topology.hpp"
#include "actors/spawner/placement/spawn_placement.hpp"
#include "inspection/journal/journal_file.hpp"
#include "os/host.hpp"
#include "os/io/stream.hpp"
#include "os/memory/memory_checkers.hpp"
#include "os/process/limits.hpp"
#include "os/system_error.hpp"
#include "os/text.hpp"
#include "tools/mpiexec/command_line.hpp"
#include "tools/mpiexec/detach.hpp"
#include "tools/mpiexec/options/options.hpp"

namespace {

using namespace troupe;

/// No host is contacted, so each is taken to have this one's cores.
void print_map(const spawner::world_request& world) {
  std::vector<spawner::host_view> hosts;
  spawner::add_hosts(world, hosts);
  const auto processors = spawner::assume_processors(world.policy.needs_hwloc());
  for (auto& host : hosts) host.processors = processors;
  for (const auto& rank : spawner::place(world, hosts).ranks) {
    fmt::print("{}: {}\n", spawner::describe(rank, hosts),
               os::printable(world.programs[rank.program].program.arguments[0]));
  }
}

void print_hosts(const spawner::world_request& world) {
  std::vector<spawner::host_view> hosts;
  spawner::add_hosts(world, hosts);
  spawner::note_slots(world, hosts);
  for (const spawner::host_view& host : hosts)
    fmt::print(stderr, "mpiexec: {} has {}\n", host.name,
               host.slots ? fmt::format("slots={}", *host.slots) : "the default slots");
}

void report_pid(const std::string& file) {
  if (file == "-" || file == "+") {
    os::write_all(file == "-" ? STDOUT_FILENO : STDERR_FILENO, fmt::format("{}\n", ::getpid()));
  } else if (!(std::ofstream(file) << ::getpid() << '\n' << std::flush)) {
    os::throw_errno("cannot write " + file);
  }
}

void open_checkpoint_directory(mpiexec::invocation& request, const std::string& path) {
  supervisor::job_request& job = request.job;
  const bool is_forced =
      request.chosen.contains(setting::force_resume) && request.chosen[setting::force_resume] != 0;
  job.checkpoints =
      std::make_shared<supervisor::checkpoint_directory>(path, job.commands(), job.settings.job, is_forced);
  job.settings.job = job.checkpoints->job();
  job.settings.heal = protocol::heal_settings{job.checkpoints->path()};
  job.heal.resumed = job.checkpoints->earlier_run();
  job.heal.latest_attempt = job.checkpoints->latest_attempt();
}

int run(mpiexec::invocation request) {
  if (!request.ignored_settings.empty()) {
    fmt::print(stderr, "mpiexec: ignoring --mca settings that have no meaning here: {}\n",
               os::printable(os::join(request.ignored_settings, ", ")));
  }
  if (request.shows_hosts) print_hosts(request.job.first_world);
  switch (request.wanted) {
    case mpiexec::action::help: fmt::print("{}", mpiexec::help_text()); return 0;
    case mpiexec::action::version:
      // Programs such as horovodrun look here for the name of an MPI whose options they know.
      fmt::print("mpiexec (Troupe) {}\nIt takes the options of Open MPI, MPICH and Intel MPI.\n",
                 TROUPE_VERSION);
      return 0;
    case mpiexec::action::dry_run: print_map(request.job.first_world); return 0;
    case mpiexec::action::run: break;
  }
  if (!request.pid_file.empty()) report_pid(request.pid_file);
  if (request.umask) ::umask(*request.umask);
  if (request.discards_input) ::dup2(os::open_null().get(), STDIN_FILENO);
  request.job.settings.job = os::random_number() % (1U << job_bits);
  if (request.job.settings.heal && request.checkpoint_directory)
    open_checkpoint_directory(request, *request.checkpoint_directory);
  for (const auto& [which, value] : request.chosen) {
    ::setenv(definition_of(which).variable().c_str(), definition_of(which).spell(value).c_str(), 1);
  }
  if (request.job.settings.is_detached()) return mpiexec::run_detached(std::move(request.job));
  request.job.settings.terminal_output = ::isatty(STDOUT_FILENO) != 0;
  const os::descriptor journal =
      request.journal ? inspection::create_journal(*request.journal) : os::descriptor();
  request.job.inspection.journal_file = journal.get();
  const int status = supervisor::run_job(request.job);
  // The libraries' exit handlers have nothing to save, and would only fault in their pages.
  std::fflush(nullptr);
  os::search_for_leaks();
  std::_Exit(status);
}

[[noreturn]] void hand_over(const supervisor::other_build& needed, char** arguments) {
  fmt::print(stderr, "mpiexec: the checkpoint directory is from another build of Troupe, so {} takes over\n",
             os::printable(needed.mpiexec));
  ::execv(needed.mpiexec.c_str(), arguments);
  os::throw_errno("cannot run " + needed.mpiexec);
}

}  // namespace

int main(int count, char** values) try {
  // Actors are stopped by messages, so even a destructor can run out of memory.
  static const std::terminate_handler previous = std::set_terminate([] {
    try {
      if (const std::exception_ptr thrown = std::current_exception()) std::rethrow_exception(thrown);
    } catch (const std::bad_alloc& problem) {
      os::exit_on_error(problem);
    } catch (...) {
      previous();
    }
    previous();
  });
  try {
    return run(mpiexec::parse({values + 1, values + count}));
  } catch (const supervisor::other_build& needed) {
    hand_over(needed, values);
  }
} catch (const std::exception& failure) {
  std::fprintf(stderr, "mpiexec: %s\n", os::printable(os::explain(failure)).c_str());
  return 1;
}
