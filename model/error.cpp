#include "model/error.hpp"

namespace troupe {

void throw_error(error_class kind, fmt::string_view format, fmt::format_args arguments) {
  throw error(kind, fmt::vformat(format, arguments));
}

}  // namespace troupe
