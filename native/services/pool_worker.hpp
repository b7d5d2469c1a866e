// A pool's worker: an actor that runs batches of tasks, and tells `troupe why` of one that takes long.
#pragma once

#include <troupe/actors/detail.hpp>

namespace troupe::native {

/// `title` is such as "worker 2 of pool". A request is a batch: the key and the arguments of each task. The
/// response is how many were run, and for each whether it succeeded, and its result or error.
detail::recipe worker_recipe(const std::string& title);

}  // namespace troupe::native
