// The kernel's number of the calling thread. glibc has gettid only from 2.30 on.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

namespace troupe::os {

inline pid_t thread_id() { return static_cast<pid_t>(::syscall(SYS_gettid)); }

}  // namespace troupe::os
