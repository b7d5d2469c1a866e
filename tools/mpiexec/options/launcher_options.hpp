// How other hosts are reached.
#pragma once

#include "tools/mpiexec/options/draft.hpp"

namespace troupe::mpiexec {

void choose_launcher(draft& to, values given);
/// Open MPI allows several, such as "ssh : rsh", of which the first that is installed counts.
void set_remote_shell(draft& to, values given);
void set_remote_shell_arguments(draft& to, values given);

void complete_launcher(draft& to);

}  // namespace troupe::mpiexec
