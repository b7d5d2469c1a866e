// All that mpiexec reads before it starts a job. An input is variables and arguments, one on each line, and
// after a form feed the content of the file `f`, which they may name as a host file, a rank file, a file of
// options or of programs, or a batch system's list.
#include <fmt/core.h>
#include <netdb.h>

#include <fstream>

#include "os/host.hpp"
#include "os/text.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tools/mpiexec/command_line.hpp"
#include "tools/mpiexec/options/options.hpp"

namespace troupe::fuzz::command_lines {

// The linker sends the shipped code's calls here.
int look_up(const char* name, const char* service, const addrinfo* hints,
            addrinfo** found) asm("__wrap_getaddrinfo");
int really_look_up(const char* name, const char* service, const addrinfo* hints,
                   addrinfo** found) asm("__real_getaddrinfo");
spawner::host_list discover_hosts(const std::string& command) asm(
    "__wrap__ZN6troupe10supervisor14discover_hostsERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE");

int look_up(const char* name, const char* service, const addrinfo* hints, addrinfo** found) {
  addrinfo numeric = *hints;
  numeric.ai_flags |= AI_NUMERICHOST;
  return really_look_up(name, service, &numeric, found);
}

spawner::host_list discover_hosts(const std::string& /*command*/) { return {{"discovered"}}; }

namespace {

/// Not Slurm's, with which mpiexec would run scontrol.
bool is_variable(const std::string& line) {
  constexpr std::array prefixes{"OMPI_MCA_", "HYDRA_", "I_MPI_", "MPIEXEC_", "TROUPE_",
                                "PBS_",      "LSB_",   "PE_",    "JOB_"};
  return line.find('=') != line.npos &&
         std::ranges::any_of(prefixes, [&](const char* prefix) { return line.starts_with(prefix); });
}

/// While it lives, the process has those variables, and is in a folder that has only the file.
class surroundings {
public:
  surroundings(std::vector<std::string> variables, std::string_view content)
      : variables_(std::move(variables)) {
    static const test::scratch_folder folder;
    std::filesystem::current_path(folder.path);
    std::ofstream("f", std::ios::binary) << content;
    for (std::string& each : variables_) entries_.push_back(each.data());
    entries_.push_back(nullptr);
    environ = entries_.data();
  }
  surroundings(const surroundings&) = delete;
  ~surroundings() {
    environ = old_entries_;
    std::error_code ignored;
    std::filesystem::current_path(old_folder_, ignored);
  }

private:
  std::vector<std::string> variables_;
  std::vector<char*> entries_;
  char** old_entries_ = environ;
  std::filesystem::path old_folder_ = std::filesystem::current_path();
};

void require_sound(const spawner::world_request& world) {
  require(!world.programs.empty(), "a job has a program");
  for (const auto& [program, hosts, added_hosts, soft_counts] : world.programs) {
    require(!program.arguments.empty(), "a program has a name");
    require(program.count >= 0 && program.count <= protocol::max_world_size, "its ranks are in range");
    require(!hosts.empty(), "it has a host");
    for (const spawner::host_entry& host : hosts) {
      require(!host.name.starts_with('-') && os::is_word(host.name, "-._:@%"),
              "a host's name means nothing to ssh, a shell or a terminal");
    }
  }
}

void check(std::string_view input) {
  std::string text(input);
  // So that it names no file outside the folder. The slash of a subnet stays.
  for (std::size_t index = 0; index < text.size(); ++index) {
    if (text[index] == '/' && (index == 0 || std::isdigit(static_cast<unsigned char>(text[index - 1])) == 0))
      text[index] = '_';
  }
  const std::size_t end = std::min(text.find('\f'), text.size());
  // The kernel passes neither an argument nor a variable with a null character.
  if (text.find('\0') < end) return;
  std::vector<std::string> variables, arguments;
  for (std::string& line : os::split(text.substr(0, end), "\n"))
    (is_variable(line) ? variables : arguments).push_back(std::move(line));
  const surroundings kept(std::move(variables), text.substr(std::min(end + 1, text.size())));
  try {
    const mpiexec::invocation asked = mpiexec::parse(arguments);
    if (asked.wanted == mpiexec::action::run) require_sound(asked.job.first_world);
  } catch (const std::invalid_argument& refusal) {
    require(*refusal.what() != '\0', "a refusal has a cause");
  } catch (const error& refusal) {
    require(refusal.kind() != error_class::intern, "a refusal blames the input");
  }
}

inputs seeds() {
  inputs all{
      "-n\n2\n--map-by\nppr:2:socket:PE=2\n--bind-to\ncore:overload-allowed\n-x\nA=1\na.out\n:\n-n\n1\nb",
      "--hostfile\nf\n-H\n+n0:2,n2\na.out\fn1 slots=2\r\nn2:4\n",
      "-H\n!^n1\n--hostfile\nf\n--map-by\nseq\na.out\fn1\nn2\n",
      "--rankfile\nf\na.out\frank 0=n1 slot=1:0-2\nrank 1=+n0 slot=0,3\n",
      "--app\nf\f-n 2 a.out 'two words' \\\n more # comment\n-n 1 b\n",
      "--tune\nf\na.out\f-x A=1 --mca btl tcp\nrmaps_base_mapping_policy = node\n",
      "PBS_NODEFILE=f\na.out\fn1\nn1\nn2\n",
      "LSB_MCPU_HOSTS=n1 4 n2 2\na.out",
      "PE_HOSTFILE=f\na.out\fn1 4 all.q@n1 UNDEFINED\n",
      "I_MPI_PIN_PROCESSOR_LIST=0-3,8\nI_MPI_PIN_DOMAIN=4:compact\n-ppn\n2\na.out",
      "-bind-to\nuser:0+1,2-3\n-rankmap\n(vector,(0,2,1))\n--cpu-set\n0-3\na.out",
      "--heal\n--checkpoint-every\n10m\n--output\ntag,file=out:nocopy\n--net\n10.0.0.0/8\na.out"};
  for (const mpiexec::option& row : mpiexec::options()) {
    for (const std::string& name : os::split(row.names)) all.push_back(name + "\n1\n1\na.out");
    for (const std::string& name : os::split(row.variables))
      all.push_back(fmt::format("{}{}=1\na.out", std::islower(name[0]) != 0 ? "OMPI_MCA_" : "", name));
  }
  return all;
}

const enrolment enrolled("command_lines", {check, seeds});

}  // namespace
}  // namespace troupe::fuzz::command_lines
