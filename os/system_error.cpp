#include "os/system_error.hpp"

#include <cerrno>
#include <string>
#include <system_error>

namespace troupe::os {

void throw_errno(std::string_view doing) {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), std::string(doing));
}

}  // namespace troupe::os
