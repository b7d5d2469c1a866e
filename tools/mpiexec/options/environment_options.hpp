// The options that choose the ranks' variables.
#pragma once

#include "tools/mpiexec/options/draft.hpp"

namespace troupe::mpiexec {

/// NAME=VALUE, or else NAME and then VALUE.
std::string assignment(values given);
/// Of NAME=VALUE, or of mpiexec's own NAME, which may end with *.
std::vector<std::string> exported(const std::string& entry);
std::vector<std::string> names_in(std::string_view list);

void unset_variable(draft& to, values given);
/// NAME[:] and VALUE, where the character in brackets goes between the old value and the new.
void extend_variable(draft& to, values given, bool at_front);
void add_prefix(draft& to, values given);

/// Empty if it is not set.
std::string value_for_ranks(const protocol::program& program, const char* name);
/// Throws if the programs differ in it.
std::string value_for_all_ranks(const draft& to, const char* name);

/// Gives each program all that its ranks' environment differs in from mpiexec's.
void complete_environment(draft& to);

}  // namespace troupe::mpiexec
