#include "tools/troupe/command_line.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options.hpp>
#include <sstream>

#include "failover/job_directory.hpp"
#include "os/text.hpp"
#include "tools/troupe/commands.hpp"
#include "tools/troupe/control_client.hpp"

namespace troupe::tool {
namespace {

namespace po = boost::program_options;

struct flag {
  const char *name, *value, *help;
};

constexpr flag flags[] = {
    {"json", nullptr, "print JSON"},
    {"journal", "FILE", "read the journal of a job, which may have ended"},
    {"dot", nullptr, "print a graph for Graphviz"},
    {"stacks", nullptr, "add the ranks' call stacks"},
    {"follow", nullptr, "go on printing until the job ends"},
    {"stop", nullptr, "then end the job, which the same mpiexec command resumes"},
    {"output,o", "FILE", "write here instead of to the standard output"},
    {"rank", "N", "this rank, or the process that has replaced it"},
    {"world", "N", "of this spawned world"},
    {"host", "NAME", "this host, with all its ranks"},
    {"help,h", nullptr, "print this"},
};

void print_completion(const invocation& given);

struct command {
  std::string_view name, operand, flags, help;
  void (*run)(const invocation&);
};

constexpr command commands[] = {
    {"ps", "", "json", "list your running jobs", print_jobs},
    {"tree", "[JOB]", "json journal dot", "show the supervision tree", print_tree},
    {"top", "[JOB]", "json", "watch the tree, and what each rank is doing", run_top},
    {"why", "[JOB]", "json stacks", "say who waits for whom", print_why},
    {"events", "[JOB]", "json journal follow", "print what has happened", print_events},
    {"report", "[JOB]", "json journal output", "make an HTML page with the tree and a timeline",
     print_report},
    {"kill", "[JOB]", "json rank world host", "kill a rank or a host, to test a program's recovery",
     run_kill},
    {"checkpoint", "[JOB]", "json stop", "take a checkpoint of a job that runs under --heal", run_checkpoint},
    {"attach", "DIRECTORY", "", "follow a detached job's output, pass signals on, and exit with its status",
     run_attach},
    {"stop", "[JOB]", "json", "end a job, as SIGTERM to mpiexec does", run_stop},
    {"host", "add|drain NAME[:SLOTS] [JOB]", "json", "add a host to a job, or move the job off one",
     run_host},
    {"exec", "PROGRAM [ARGUMENT]...", "", "run a program on Troupe's library, under srun or another launcher",
     run_exec},
    {"info", "", "json", "print the version, the transports and the settings", print_info},
    {"completion", "[bash|zsh]", "", "print a script that makes the shell complete these commands",
     print_completion},
};

void print_completion(const invocation& given) {
  if (given.operand == "zsh") {
    fmt::print("autoload -U +X bashcompinit && bashcompinit\n");
  } else if (!given.operand.empty() && given.operand != "bash") {
    throw std::invalid_argument(
        fmt::format("there is completion for bash and zsh, not for {}", given.operand));
  }
  std::string names, cases;
  for (const command& each : commands) {
    std::string words = "--help";
    for (const std::string& name : os::split(each.flags)) words += " --" + name;
    if (each.operand == "[JOB]") words += " $jobs";
    if (each.name == "host") words += " add drain";
    if (each.name == "completion") words += " bash zsh";
    names += fmt::format("{} ", each.name);
    cases += fmt::format("    {}) words=\"{}\" ;;\n", each.name, words);
  }
  fmt::print(R"(_troupe() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words="{}--help --version" jobs=
  COMPREPLY=()
  case ${{COMP_WORDS[COMP_CWORD - 1]}} in --journal | --output | -o | --rank | --world | --host) return ;; esac
  [[ $COMP_CWORD -eq 1 || $word == -* ]] || jobs=$(troupe ps 2>/dev/null | awk '$1 ~ /^[0-9]+$/ {{ print $1 }}')
  [[ $COMP_CWORD -eq 1 ]] || case ${{COMP_WORDS[1]}} in
{}  esac
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _troupe troupe
)",
             names, cases);
}

void print_help() {
  fmt::print("Usage: troupe COMMAND [JOB] [OPTION]...\nLooks into the jobs of Troupe's mpiexec.\n\n");
  for (const command& each : commands) fmt::print("  {:12}{}\n", each.name, each.help);
  fmt::print(
      "\nJOB is the pid of its mpiexec or the directory of --detach. It can be left out if you have only one "
      "here.\n"
      "troupe COMMAND --help lists a command's options.\n");
}

po::options_description options_of(const command& chosen) {
  po::options_description described(110);
  const auto names = os::split(std::string(chosen.flags) + " help");
  for (const flag& each : flags) {
    if (std::ranges::count(names, os::split(each.name, ",")[0]) == 0) continue;
    if (each.value == nullptr) described.add_options()(each.name, each.help);
    if (each.value != nullptr)
      described.add_options()(each.name, po::value<std::string>()->value_name(each.value), each.help);
  }
  return described;
}

invocation interpret(const po::variables_map& values) {
  const auto text = [&](const char* name) {
    return values.count(name) > 0 ? std::optional(values[name].as<std::string>()) : std::nullopt;
  };
  const auto number = [&](const char* name, int least) -> std::optional<int> {
    const auto given = text(name);
    if (!given) return std::nullopt;
    if (const auto parsed = os::to_number(*given, least, INT32_MAX)) return parsed;
    throw std::invalid_argument(fmt::format("--{}: '{}' is not a number from {} up", name, *given, least));
  };
  const auto operands = values.count("operand") > 0 ? values["operand"].as<std::vector<std::string>>()
                                                    : std::vector<std::string>();
  return {.operand = operands.empty() ? "" : operands[0],
          .operands = operands,
          .json = values.count("json") > 0,
          .dot = values.count("dot") > 0,
          .stacks = values.count("stacks") > 0,
          .follow = values.count("follow") > 0,
          .stop = values.count("stop") > 0,
          .journal = text("journal"),
          .output = text("output"),
          .host = text("host"),
          .rank = number("rank", 0),
          .world = number("world", 1)};
}

/// A detached job's journal has all its events, and is all that is left once it has ended.
invocation with_stored_journal(const command& chosen, invocation given) {
  if (chosen.flags.find("journal") == std::string_view::npos || given.journal ||
      !is_job_directory(given.operand))
    return given;
  const failover::job_directory directory(given.operand);
  if (!directory.status() && (given.follow || chosen.name == "tree")) return given;
  given.journal = directory.path_of(failover::job_file::journal);
  given.operand.clear();
  given.follow = false;
  return given;
}

void run_command(const command& chosen, const std::vector<std::string>& arguments) try {
  const po::options_description shown = options_of(chosen);
  po::options_description all;
  all.add(shown).add_options()("operand", po::value<std::vector<std::string>>());
  po::positional_options_description operands;
  if (!chosen.operand.empty()) operands.add("operand", static_cast<int>(os::split(chosen.operand).size()));
  // An abbreviation that works today would stand in the way of tomorrow's option.
  const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  po::variables_map values;
  po::store(po::command_line_parser(arguments).options(all).positional(operands).style(style).run(), values);
  if (values.count("help") == 0) return chosen.run(with_stored_journal(chosen, interpret(values)));
  std::ostringstream options;
  options << shown;
  fmt::print("Usage: troupe {} {} [OPTION]...\nIt will {}.\n\n{}", chosen.name, chosen.operand, chosen.help,
             options.str());
} catch (const po::error& mistake) {
  throw std::invalid_argument(fmt::format("{} (see troupe {} --help)", mistake.what(), chosen.name));
}

}  // namespace

void run(const std::vector<std::string>& arguments) {
  const std::string name = arguments.empty() ? "help" : arguments[0];
  const auto* chosen = std::ranges::find(commands, name, &command::name);
  if (name == "exec" && arguments.size() > 1 && !arguments[1].starts_with('-')) {
    // What follows the program is its own.
    run_exec({.operand = arguments[1], .operands = {arguments.begin() + 1, arguments.end()}});
  } else if (chosen != std::end(commands)) {
    run_command(*chosen, {arguments.begin() + 1, arguments.end()});
  } else if (name == "--version" || name == "-V") {
    fmt::print("troupe (Troupe) {}\n", TROUPE_VERSION);
  } else if (name == "help" || name == "--help" || name == "-h") {
    print_help();
  } else {
    throw std::invalid_argument(fmt::format("unknown command {} (troupe --help lists them)", name));
  }
}

}  // namespace troupe::tool
