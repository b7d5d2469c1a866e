// The part of a diagnosis that is about the actors of the native API: names, tasks and supervisors.
#pragma once

#include "inspection/diagnose/diagnosis.hpp"
#include "inspection/diagnose/snapshot_index.hpp"

namespace troupe::inspection {

/// Any actor may wake any other, so the verdict is `stuck` only if every process of the job is idle.
diagnosis diagnose_actors(const snapshot_index& index);

}  // namespace troupe::inspection
