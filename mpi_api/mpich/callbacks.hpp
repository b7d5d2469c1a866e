// Callbacks that come with a state, which is destroyed when they are no longer needed.
#pragma once

#include <memory>

#include "mpi_types.h"

namespace troupe::api {

using stateful_reducer = void(void* in, void* inout, MPI_Count count, MPI_Datatype type, void* state);
using state_destructor = void(void* state);

inline std::shared_ptr<void> own_state(void* state, state_destructor* destroy) {
  return {state, [destroy](void* owned) {
            if (destroy != nullptr) destroy(owned);
          }};
}

}  // namespace troupe::api
