// troupe exec: runs a program with the library that mpiexec would give it, for launchers other than mpiexec.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "actors/supervisor/node/processes/library_injection.hpp"
#include "os/host.hpp"
#include "os/system_error.hpp"
#include "tools/troupe/commands.hpp"

namespace troupe::tool {

void run_exec(const invocation& given) {
  if (given.operands.empty()) throw std::invalid_argument("exec needs a program (see troupe exec --help)");
  const auto file = os::find_program(given.operand, os::variable("PATH").value_or("/usr/bin:/bin") + ":.");
  if (!file) throw std::runtime_error(fmt::format("cannot find the program {}", given.operand));

  supervisor::variables all;
  for (const std::string& entry : os::environment()) {
    if (const auto equals = entry.find('='); equals != std::string::npos)
      all[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  supervisor::inject_library(all, *file);
  for (const auto& [name, value] : all) ::setenv(name.c_str(), value.c_str(), 1);

  std::vector<char*> arguments(given.operands.size() + 1);
  std::ranges::transform(given.operands, arguments.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  ::execvp(file->c_str(), arguments.data());
  os::throw_errno("cannot run " + *file);
}

}  // namespace troupe::tool
