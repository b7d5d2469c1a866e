// What a stopped process has open, as /proc shows it. Whatever cannot be opened again is an `obstacle`.
#pragma once

#include <map>
#include <set>

#include "images/format/memory_map.hpp"

namespace troupe::images {

/// `begun_streams` is that of `inherited_files`.
std::vector<open_descriptor> survey_descriptors(pid_t pid, const std::set<int>& of_library,
                                                const std::array<file_identity, 3>& streams,
                                                const std::map<file_identity, bool>& begun_streams);

backing::file mapped_file_of(const map_entry& entry);
file_identity identity_of(int file);

}  // namespace troupe::images
