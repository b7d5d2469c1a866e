#include "tools/mpiexec/options/option_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "os/host.hpp"
#include "os/text_file.hpp"
#include "tools/mpiexec/options/options.hpp"

namespace troupe::mpiexec {
namespace {

void apply(draft& to, const option& row, std::string_view source, values given) {
  if (row.apply == nullptr)
    throw std::invalid_argument(fmt::format("{} is not supported: {}", source, row.help));
  blaming(source, [&] { row.apply(to, given); });
}

// -- Variables ----------------------------------------------------------------------------------------------

const option* row_with_variable(std::string_view name) {
  const auto found =
      std::ranges::find_if(options(), [&](const option& row) { return is_among(name, row.variables); });
  return found == options().end() ? nullptr : &*found;
}

/// For an option without a value, the variable says whether it is given.
void apply_variable(draft& to, const option& row, std::string_view source, const std::string& value) {
  bool is_given = true;
  if (row.apply == nullptr) is_given = !is_among(os::lower_case(value), "0 false no off none disable");
  if (row.apply != nullptr && row.parameters.empty()) blaming(source, [&] { is_given = truth_in(value); });
  if (is_given) apply(to, row, source, {&value, 1});
}

/// Open MPI's other parameters tune its own transports and collectives, and can be left out.
void refuse_if_it_places_ranks(std::string_view key, std::string_view source) {
  const bool places_ranks = key.starts_with("rmaps_") || key.starts_with("hwloc_") || key.starts_with("iof_");
  if (places_ranks && !key.ends_with("_verbose"))
    throw std::invalid_argument(
        fmt::format("{} is not supported (--help lists the parameters that are)", source));
}

/// The name under which the table would have the variable, or nothing. Most variables end at the first
/// letter.
std::string_view key_of_variable(std::string_view name) {
  if (name.starts_with("OMPI_MCA_") || name.starts_with("PRTE_MCA_"))
    return name.substr(name.find("MCA_") + 4);
  for (const char* start : {"HYDRA_", "I_MPI_", "MPIEXEC_", "MPICH_", "MPIR_CVAR_", "TROUPE_"}) {
    if (name.starts_with(start)) return name;
  }
  return {};
}

// -- Words --------------------------------------------------------------------------------------------------

std::string_view without_dashes(std::string_view name) { return name.substr(name.starts_with("--") ? 2 : 1); }

const option& option_called(std::string_view name) {
  const std::string long_form = "--" + std::string(without_dashes(name));
  for (const option& row : options()) {
    if (is_among(long_form, row.names) || is_among(std::string_view(long_form).substr(1), row.names))
      return row;
  }
  throw std::invalid_argument(fmt::format("unknown option {} (--help lists them)", name));
}

/// Reads the setting at the front of `rest`, and gives what follows it. A bare switch is turned on.
values read_setting(draft& to, setting which, values rest) {
  const auto equals = rest[0].find('=');
  const std::string name = rest[0].substr(0, equals);
  const bool takes_next = equals == std::string::npos && !definition_of(which).is_switch();
  if (takes_next && rest.size() < 2) {
    throw std::invalid_argument(fmt::format("{} needs {}", name, definition_of(which).syntax()));
  }
  to.choose(which,
            takes_next                    ? rest[1]
            : equals == std::string::npos ? "on"
                                          : rest[0].substr(equals + 1),
            name);
  return rest.subspan(takes_next ? 2 : 1);
}

/// Reads the option at the front of `rest`, and gives what follows it.
values read_option(draft& to, values rest) {
  const auto equals = rest[0].find('=');
  const std::string name = rest[0].substr(0, equals);
  for (const setting which : all_settings()) {
    if (definition_of(which).flag() == without_dashes(name)) return read_setting(to, which, rest);
  }
  const option& found = option_called(name);
  if (found.apply == nullptr) apply(to, found, name, {});
  std::vector<std::string> given;
  if (equals != std::string::npos) given.push_back(rest[0].substr(equals + 1));
  const std::size_t arity = os::split(found.parameters).size();
  if (given.size() > arity) throw std::invalid_argument(fmt::format("{} takes no value", name));
  for (rest = rest.subspan(1); given.size() < arity; rest = rest.subspan(1)) {
    if (found.parameters == "NAME VALUE" && given.size() == 1 && given[0].find('=') != std::string::npos)
      break;
    if (rest.empty()) throw std::invalid_argument(fmt::format("{} needs {}", name, found.parameters));
    given.push_back(rest[0]);
  }
  apply(to, found, name, given);
  return rest;
}

values read_options(draft& to, values rest) {
  while (!rest.empty() && rest[0].starts_with('-') && rest[0] != "--") rest = read_option(to, rest);
  return !rest.empty() && rest[0] == "--" ? rest.subspan(1) : rest;
}

void start_section(draft& to) {
  to.job.first_world.programs.emplace_back();
  to.sections.emplace_back();
}

/// Programs with their options, between colons. The first belongs to the section at hand.
void read_sections(draft& to, values rest) {
  for (;; start_section(to)) {
    rest = read_options(to, rest);
    const auto end = std::ranges::find(rest, ":");
    protocol::program& program = to.current();
    program.arguments.assign(rest.begin(), end);
    if (!program.arguments.empty())
      program.environment.insert(program.environment.begin(), to.exported.begin(), to.exported.end());
    if (end == rest.end()) return;
    rest = {end + 1, rest.end()};
  }
}

// -- Files --------------------------------------------------------------------------------------------------

/// Gives `visit` the words of each line that has some. A backslash continues a line, and # starts a comment.
void read_lines(const std::string& path, std::string_view what, const std::function<void(values)>& visit) {
  std::string command;
  os::for_each_line(os::read_text_file(path, what) + "\n\n", path, [&](const std::string& line) {
    command += line;
    if (line.ends_with('\\')) return void(command.back() = ' ');
    const auto words = os::shell_split(std::exchange(command, {}));
    if (!words.empty()) visit(words);
  });
}

/// Each line is a section. One without a program has options for the next.
void read_program_file(draft& to) {
  if (to.sections.size() > 1 || !to.current().arguments.empty())
    throw std::invalid_argument(fmt::format("the programs are in {}, so give none here", to.program_file));
  if (to.common_directory.empty()) to.common_directory = to.current().directory;
  read_lines(std::exchange(to.program_file, {}), "file of programs", [&](values words) {
    if (!to.current().arguments.empty()) start_section(to);
    read_sections(to, words[0] == ":" ? words.subspan(1) : words);
    if (!to.program_file.empty()) throw std::invalid_argument("one file of programs cannot name another");
  });
}

}  // namespace

void read_settings(draft& to) {
  for (const setting which : all_settings()) {
    const std::string variable = definition_of(which).variable();
    if (const auto value = os::variable(variable.c_str())) to.choose(which, *value, variable);
  }
}

void read_variables(draft& to) {
  // In the table's order, whatever that of the environment is.
  std::map<std::tuple<const option*, std::size_t, std::string>, std::string> found;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry, name = text.substr(0, text.find('=')), key = key_of_variable(name);
    if (key.empty() || text.size() <= name.size() + 1) continue;
    if (const option* row = row_with_variable(key)) {
      found[{row, row->variables.find(key), std::string(name)}] = text.substr(name.size() + 1);
    } else {
      refuse_if_it_places_ranks(key, name);
    }
  }
  for (const auto& [place, value] : found) apply_variable(to, *std::get<0>(place), std::get<2>(place), value);
}

void read_arguments(draft& to, values arguments) {
  start_section(to);
  read_sections(to, arguments);
  if (!to.program_file.empty()) read_program_file(to);
}

void set_mca(draft& to, values given) {
  if (const option* row = row_with_variable(given[0])) return apply_variable(to, *row, given[0], given[1]);
  refuse_if_it_places_ranks(given[0], given[0]);
  to.ignored_settings.push_back(given[0]);
}

void read_option_files(draft& to, values given) {
  constexpr int deepest = 8;
  if (++to.open_files > deepest) throw std::invalid_argument("the files of options name one another");
  for (const std::string& path : os::split(given[0], ",")) {
    read_lines(path, "file of options", [&](values words) {
      if (words[0].starts_with('-')) {
        if (const values rest = read_options(to, words); !rest.empty()) refuse(rest[0], "an option");
        return;
      }
      const std::string line = os::join({words.begin(), words.end()});
      const auto [key, value] = key_and_value(line);
      if (key.size() == line.size() || os::split(key).size() != 1)
        refuse(line, "an option, or like KEY = VALUE");
      set_mca(to, std::array{os::split(key)[0], os::join(os::split(value))});
    });
  }
  --to.open_files;
}

}  // namespace troupe::mpiexec
