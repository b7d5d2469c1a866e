#include "actors/supervisor/node/processes/rank_command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "actors/supervisor/node/processes/library_injection.hpp"
#include "os/host.hpp"
#include "protocol/messages/attachment.hpp"

namespace troupe::supervisor {
namespace {

void overlay(variables& base, const std::vector<std::string>& entries) {
  for (const auto& entry : entries) {
    const auto equals = entry.find('=');
    if (equals == std::string::npos) {
      base.erase(entry);
    } else {
      base[entry.substr(0, equals)] = entry.substr(equals + 1);
    }
  }
}

/// Wrapper scripts know these under the names that Open MPI and MPICH give them.
void add_ranks(variables& all, const protocol::launch& order, std::size_t index) {
  const auto set = [&](std::size_t value, std::initializer_list<const char*> names) {
    for (const char* name : names) all[name] = std::to_string(value);
  };
  set(order.ranks[index].rank, {"TROUPE_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"});
  set(order.world.members.size(), {"TROUPE_SIZE", "OMPI_COMM_WORLD_SIZE", "OMPI_WORLD_SIZE", "PMI_SIZE"});
  set(index,
      {"TROUPE_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK", "MPI_LOCALRANKID"});
  set(order.ranks.size(),
      {"TROUPE_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"});
  set(order.world.universe_size, {"OMPI_UNIVERSE_SIZE"});
  set(order.world.programs.size(), {"OMPI_NUM_APP_CTX"});
}

std::string path_in(const variables& all) { return all.contains("PATH") ? all.at("PATH") : "/usr/bin:/bin"; }

std::string find_file(const protocol::program& program, const variables& all, const std::string& origin) {
  const std::string& name = program.arguments[0];
  const std::string path = program.search_path + ":" + path_in(all) + ":.";
  if (auto file = os::find_program(name, path, program.directory)) return *file;
  if (const auto file = os::find_program(name, ".", origin)) return std::filesystem::path(origin) / *file;
  throw not_found(fmt::format("cannot find the program {}", name));
}

/// Valgrind is looked through, so that it is spared the auditor wherever its program would be.
std::string file_that_uses_mpi(const os::command& what, const variables& all) {
  const auto client = std::find_if(what.arguments.begin() + 1, what.arguments.end(),
                                   [](const std::string& word) { return !word.starts_with('-'); });
  if (std::filesystem::path(what.file).filename() != "valgrind" || client == what.arguments.end())
    return what.file;
  return os::find_program(*client, path_in(all), what.directory).value_or(what.file);
}

}  // namespace

os::command command_for(const protocol::launch& order, std::size_t index) {
  const protocol::rank_placement& placed = order.ranks[index];
  const protocol::program& program = order.world.programs[placed.program];
  std::error_code ignored;
  if (!std::filesystem::is_directory(program.directory, ignored)) {
    throw not_found(fmt::format("cannot find the directory {}", program.directory));
  }
  variables all;
  overlay(all, os::environment());
  overlay(all, program.environment);
  add_ranks(all, order, index);
  all.erase(protocol::supervisor_variable);
  if (!std::filesystem::equivalent(all["PWD"], program.directory, ignored)) all["PWD"] = program.directory;

  os::command what{.file = find_file(program, all, order.world.origin),
                   .arguments = program.arguments,
                   .directory = program.directory,
                   .cpus = placed.cpus};
  inject_library(all, std::filesystem::path(program.directory) / file_that_uses_mpi(what, all));
  for (const auto& [name, value] : all) what.environment.push_back(fmt::format("{}={}", name, value));
  return what;
}

}  // namespace troupe::supervisor
