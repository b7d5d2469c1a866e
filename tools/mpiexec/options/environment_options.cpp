#include "tools/mpiexec/options/environment_options.hpp"

#include <fmt/core.h>

#include "os/host.hpp"

namespace troupe::mpiexec {
namespace {

/// Any login has these, so ranks keep them even if they inherit nothing.
constexpr std::string_view login_variables = "HOME LOGNAME PATH SHELL USER";

std::string name_in(const std::string& entry) { return entry.substr(0, entry.find('=')); }

std::optional<std::string> value_after(const std::vector<std::string>& changes, const std::string& name) {
  auto value = os::variable(name.c_str());
  for (const std::string& entry : changes) {
    if (entry == name) value.reset();
    if (entry.starts_with(name) && entry[name.size()] == '=') value = entry.substr(name.size() + 1);
  }
  return value;
}

void append(std::vector<std::string>& all, const std::vector<std::string>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

std::vector<std::string> changes_by(const variable_filter& filter) {
  std::vector<std::string> changes;
  if (filter.passed) {
    for (const std::string& entry : os::environment()) {
      if (!entry.starts_with("TROUPE_") && !is_among(name_in(entry), login_variables))
        changes.push_back(name_in(entry));
    }
    for (const std::string& name : *filter.passed) append(changes, exported(name));
  }
  return changes;
}

}  // namespace

std::string assignment(values given) {
  if (given[0].empty() || given[0][0] == '=') refuse(given[0], "a variable's name");
  return given.size() == 1 ? given[0] : given[0] + "=" + given[1];
}

std::vector<std::string> exported(const std::string& entry) {
  if (assignment({&entry, 1}).find('=') != std::string::npos) return {entry};
  const std::string start = entry.ends_with('*') ? entry.substr(0, entry.size() - 1) : entry + "=";
  std::vector<std::string> found = os::environment();
  std::erase_if(found, [&](const std::string& each) { return !each.starts_with(start); });
  return found;
}

std::vector<std::string> names_in(std::string_view list) {
  if (list.find('=') != std::string_view::npos) refuse(list, "a list of variables' names");
  return os::split(list, ", ");
}

void unset_variable(draft& to, values given) {
  for (const std::string& name : names_in(given[0])) {
    to.global_environment.push_back(name);
    for (const std::string& entry : exported(name)) to.global_environment.push_back(name_in(entry));
  }
}

void extend_variable(draft& to, values given, bool at_front) {
  std::string name = given[0], separator = ":";
  if (name.size() > 3 && name.ends_with(']') && name[name.size() - 3] == '[') {
    separator = name.substr(name.size() - 2, 1);
    name.resize(name.size() - 3);
  }
  if (!os::is_word(name, "_")) refuse(given[0], "like PATH or PATH[:]");
  const std::string old = value_after(to.global_environment, name).value_or("");
  const std::string whole = old.empty() ? given[1]
                            : at_front  ? given[1] + separator + old
                                        : old + separator + given[1];
  to.global_environment.push_back(name + "=" + whole);
}

void add_prefix(draft& to, values given) {
  if (given[0].empty()) refuse(given[0], "a directory");
  const std::filesystem::path prefix = std::filesystem::absolute(given[0]);
  extend_variable(to, std::array<std::string, 2>{"PATH", prefix / "bin"}, true);
  extend_variable(to, std::array<std::string, 2>{"LD_LIBRARY_PATH", prefix / "lib"}, true);
}

std::string value_for_ranks(const protocol::program& program, const char* name) {
  return value_after(program.environment, name).value_or("");
}

std::string value_for_all_ranks(const draft& to, const char* name) {
  const auto& programs = to.job.first_world.programs;
  std::string first = value_for_ranks(programs[0].program, name);
  for (const auto& other : std::span(programs).subspan(1)) {
    if (value_for_ranks(other.program, name) != first)
      throw std::invalid_argument(
          fmt::format("{} must be the same for all programs, since it places ranks", name));
  }
  return first;
}

void complete_environment(draft& to) {
  std::vector<std::string> listed;
  for (const std::string& entry : os::split(to.variable_list, to.list_separator))
    append(listed, exported(entry));
  for (std::size_t index = 0; index < to.sections.size(); ++index) {
    std::vector<std::string>& own = to.job.first_world.programs[index].program.environment;
    std::vector<std::string> all = changes_by(to.sections[index].variables.value_or(to.variables));
    for (const auto* more : {&listed, &to.global_environment, &own}) append(all, *more);
    own = std::move(all);
  }
}

}  // namespace troupe::mpiexec
