#include "os/text_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>
#include <sstream>
#include <stdexcept>

#include "os/io/stream.hpp"
#include "os/process/limits.hpp"

namespace troupe::os {

std::string read_text_file(const std::string& path, std::string_view what) {
  constexpr std::size_t max_size = 64 << 20;
  const descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::error_code ignored;
  if (!file || std::filesystem::is_directory(path, ignored)) {
    throw std::invalid_argument(
        fmt::format("cannot read the {} {}: {}", what, path, describe_error(file ? EISDIR : errno)));
  }
  std::string content;
  while (const auto part = read_some(file.get())) {
    content += *part;
    if (content.size() > max_size)
      throw std::invalid_argument(fmt::format("the {} {} is too large", what, path));
  }
  return content;
}

void for_each_line(std::string_view content, const std::string& file_name,
                   const std::function<void(const std::string&)>& visit) {
  if (content.starts_with("\xef\xbb\xbf")) content.remove_prefix(3);
  std::istringstream lines{std::string(content)};
  const char line_end = content.find('\n') == std::string_view::npos ? '\r' : '\n';
  int number = 0;
  for (std::string line; std::getline(lines, line, line_end);) try {
      ++number;
      if (line.ends_with('\r')) line.pop_back();
      visit(line);
    } catch (const std::exception& mistake) {
      throw std::invalid_argument(fmt::format("{}:{}: {}", file_name, number, mistake.what()));
    }
}

}  // namespace troupe::os
