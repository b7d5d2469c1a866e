// The options for the ranks' standard streams, and for what mpiexec shows.
#pragma once

#include "tools/mpiexec/options/draft.hpp"

namespace troupe::mpiexec {

void choose_input_rank(draft& to, values given);
void tag_output(draft& to);
/// The pattern itself, if it is one.
std::string checked_pattern(const std::string& pattern);
void write_to_directory(draft& to, const std::string& path);
/// Open MPI's --output, such as "tag,dir=logs:nocopy".
void direct_output(draft& to, values given);
void display(draft& to, values given);

void complete_output(draft& to);

}  // namespace troupe::mpiexec
