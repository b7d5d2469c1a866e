// How every member of a new communicator computes the same context id without communicating.
//
// A context id is a 62-bit hash of the communicator's ancestry, rather than a number that one member
// allocates and broadcasts. So a shrink needs nothing beyond its agreement, and a revocation can name a
// communicator that some member has not made yet. The id is also short enough to leave 40 bytes of a cache
// line for the payload. The price is a chance of about 1e-13 that two of a process's thousand live
// communicators collide.
#pragma once

#include "model/identity.hpp"

namespace troupe {

/// How a context derives from its parent. Each kind counts its own ordinals.
enum class context_kind : std::uint8_t {
  constructor,            ///< by the number of the parent's collective that makes it
  shrink,                 ///< by the round of the parent's agreement
  persistent_collective,  ///< by the number of the parent's collective that it is
  subgroup,               ///< by a tag
  leaders,                ///< by a tag: the messages between two leaders
  agreement,              ///< by the round: identifies the votes in shared memory
  healing,                ///< of the body of troupe_heal, and of its checkpoints
  bootstrap,              ///< for the barrier that comes before the parent exists
};

constexpr context_id child_context(context_id parent, context_kind kind, std::uint64_t ordinal) {
  return derive_context(derive_context(parent, static_cast<std::uint64_t>(kind)), ordinal);
}

}  // namespace troupe
