// Facts about this host and this process's place on it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::os {

std::string host_name();
/// The folder above the one that holds this program.
std::string installation_prefix();

/// As NAME=VALUE.
std::vector<std::string> environment();
std::optional<std::string> variable(const char* name);

/// Looks for an executable as a shell in `directory` would, with `path` as its PATH.
std::optional<std::string> find_program(const std::string& name, std::string_view path,
                                        const std::string& directory = ".");

std::uint64_t random_number();

}  // namespace troupe::os
