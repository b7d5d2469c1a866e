// Finds options in mpiexec's variables, arguments and files, and applies them to a draft.
#pragma once

#include "tools/mpiexec/options/draft.hpp"

namespace troupe::mpiexec {

// What job scripts and cluster operators leave in the environment. It comes first, so options override it.
void read_settings(draft& to);
void read_variables(draft& to);

void read_arguments(draft& to, values arguments);

// Options that stand for others.
void set_mca(draft& to, values given);
void read_option_files(draft& to, values given);

}  // namespace troupe::mpiexec
