// Intel MPI places ranks by variables, which mpiexec may inherit, or be given with -genv or -env.
#pragma once

#include "tools/mpiexec/options/draft.hpp"

namespace troupe::mpiexec {

/// Intel's -binding, such as "cell=core;map=scatter".
void read_intel_binding(draft& to, std::string_view parameters);

/// They count only where the options of Open MPI and MPICH have not chosen.
void apply_intel_variables(draft& to);

}  // namespace troupe::mpiexec
