// The commands of `troupe` and their options, each described once for parsing, help and completion.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace troupe::tool {

struct invocation {
  std::string operand;                ///< a job, or a shell
  std::vector<std::string> operands;  ///< all of them, for a command that takes several
  bool json = false, dot = false, stacks = false, follow = false, stop = false;
  std::optional<std::string> journal, output, host;
  std::optional<int> rank, world;
};

/// Throws an exception whose text is the message for the user.
void run(const std::vector<std::string>& arguments);

}  // namespace troupe::tool
