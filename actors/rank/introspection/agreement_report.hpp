// Publishes which agreements the rank has begun, so that `troupe why` can tell who is absent from one even
// if that rank is busy or stopped, and posts no wait report.
#pragma once

#include "transport/host/process_page.hpp"

namespace troupe {

/// `round` counts from 0. The caller holds the rank's lock.
void publish_agreement(shm::process_page& page, context_id context, std::uint64_t round);

}  // namespace troupe
