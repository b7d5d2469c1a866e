// Stops all other threads of this process in a signal handler, where the kernel has put their registers on
// their stacks. The process's memory is then all there is to save, and a restore starts the threads again
// inside their handlers.
//
// A stopped thread may hold any lock, so from `stop` to `resume` the caller must not allocate or throw.
#pragma once

#include <sys/types.h>

#include <chrono>

#include "images/threads/restart_point.hpp"

namespace troupe::images {

/// Called first, by the thread that calls the others below. That is not the main thread.
void prepare_to_stop_threads();

/// Gives 0, or a thread that has not stopped in that time. Either way `resume_threads` must follow.
pid_t stop_threads(std::chrono::milliseconds limit);
void resume_threads();

/// Valid while the threads are stopped. The caller sets the two descriptors.
restart_point& own_restart_point();

/// Makes a copy of this process that only holds its memory still, as a child of this process's parent. Gives
/// its pid, or minus an errno. In a process that is restored from that memory, it returns again, with 0.
pid_t fork_for_image();

}  // namespace troupe::images
