// Troupe's native API: CAF actors that span a job, with supervisors, names and worker pools.
// It needs C++17. docs/actors.md is the tutorial, and docs/actors-reference.md the reference.
#pragma once

#include <caf/all.hpp>

#include "actors/errors.hpp"
#include "actors/mpi.hpp"
#include "actors/pool.hpp"
#include "actors/spawn.hpp"
#include "actors/supervision.hpp"
#include "actors/system.hpp"
