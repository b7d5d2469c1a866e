// Text files that users write by hand. What is wrong with one throws std::invalid_argument.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace troupe::os {

/// A file that the user has named as `what`, such as "host file".
std::string read_text_file(const std::string& path, std::string_view what);
/// Gives `visit` each line, and puts the file's name and the line's number before its complaints.
void for_each_line(std::string_view content, const std::string& file_name,
                   const std::function<void(const std::string&)>& visit);

}  // namespace troupe::os
