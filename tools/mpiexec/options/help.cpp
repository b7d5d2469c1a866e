// mpiexec --help, from which its manual page is made too.
#include <fmt/core.h>

#include "model/settings.hpp"
#include "os/text.hpp"
#include "tools/mpiexec/options/options.hpp"

namespace troupe::mpiexec {
namespace {

std::string help_line(std::string_view usage, std::string_view help) {
  return usage.size() < 27 ? fmt::format("  {:28}{}\n", usage, help)
                           : fmt::format("  {}\n{:30}{}\n", usage, "", help);
}

std::string with_commas(std::string_view words) { return os::join(os::split(words), ", "); }

std::string help_for(const option& row) {
  if (row.names.empty() && row.variables.empty()) return fmt::format("\n{}:\n", row.help);
  if (row.names.empty()) return help_line(with_commas(row.variables), row.help);
  return help_line(
             fmt::format("{}{}{}", with_commas(row.names), row.parameters.empty() ? "" : " ", row.parameters),
             row.help) +
         (row.variables.empty() ? "" : help_line("", fmt::format("[{}]", with_commas(row.variables))));
}

}  // namespace

std::string help_text() {
  std::string text =
      "Usage: mpiexec [OPTION]... PROGRAM [ARGUMENT]... [: [OPTION]... PROGRAM [ARGUMENT]...]...\n"
      "Runs an MPI job. Any option may be written with one dash or two. In brackets are variables that mean "
      "the\n"
      "same. Those in lower case are for --mca, or follow OMPI_MCA_ or PRTE_MCA_ in a variable's name.\n";
  for (const option& row : options()) text += help_for(row);
  text += "\nSettings. Each is also a variable: TROUPE_SPIN_TIME for --spin-time.\n\n";
  for (const setting_definition& each : setting_definitions()) {
    text += help_line(each.usage(), fmt::format("{} Default: {}.", each.meaning, each.spell(each.initial)));
  }
  return text;
}

}  // namespace troupe::mpiexec
