#include "actors/spawner/launch/remote_shell.hpp"

#include <algorithm>
#include <filesystem>

#include "os/text.hpp"

namespace troupe::spawner {
namespace {

std::string name_of_shell(const agent_settings& settings) {
  return settings.ssh_command.empty() ? "ssh"
                                      : std::filesystem::path(settings.ssh_command[0]).filename().string();
}

bool is_of_pbs(const std::string& shell) { return shell == "pbs_tmrsh" || shell == "pbsdsh"; }

}  // namespace

bool passes_input(const agent_settings& settings) { return !is_of_pbs(name_of_shell(settings)); }

bool sends_input_in_clear(const std::string& program) {
  const std::string name = std::filesystem::path(program).filename();
  return name == "srun" || name == "blaunch" || name == "qrsh" || name == "rsh";
}

std::vector<std::string> remote_command(const host_view& host, const agent_settings& settings,
                                        const std::vector<std::string>& command) {
  const std::string shell = name_of_shell(settings);
  auto words = settings.ssh_command.empty() ? std::vector{shell} : settings.ssh_command;
  if (host.port != 0) words.insert(words.end(), {"-p", std::to_string(host.port)});
  words.insert(words.end(), settings.ssh_arguments.begin(), settings.ssh_arguments.end());
  // These come last because OpenSSH keeps the first value that it is given.
  if (shell == "ssh") words.insert(words.end(), {"-x", "-T", "-o", "ConnectTimeout=8"});
  // A task of this job, and not a new job.
  if (shell == "qrsh" && std::ranges::count(words, "-inherit") == 0) words.emplace_back("-inherit");
  if (shell == "pbsdsh") words.emplace_back("-h");
  words.push_back(host.user.empty() ? host.name : host.user + "@" + host.name);
  // PBS executes the words as they are. The others give them to a shell.
  for (const std::string& word : command) words.push_back(is_of_pbs(shell) ? word : os::shell_quote(word));
  return words;
}

}  // namespace troupe::spawner
