// The system calls that open or change files, and what each is about to change. A seccomp filter holds them
// up, which covers every language's I/O, static programs and child processes, where wrapping libc would not.
#pragma once

#include <linux/seccomp.h>

#include "images/files/change_recorder.hpp"
#include "images/files/inherited_files.hpp"
#include "os/io/descriptor.hpp"

namespace troupe::images {

/// For the calling thread and all processes that it starts. Gives the descriptor on which their calls arrive.
os::descriptor install_file_filter(const inherited_files& inherited);

/// Gives the path that the call writes to, if any. Paths that start with `ignored` are left alone.
std::string record_call(const seccomp_notif& call, const std::string& ignored, inherited_files& inherited,
                        change_recorder& recorder);

}  // namespace troupe::images
