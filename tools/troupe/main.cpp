// troupe: looks into running jobs, and the journals of ended ones.
#include <cstdio>

#include "os/system_error.hpp"
#include "os/text.hpp"
#include "tools/troupe/command_line.hpp"

int main(int count, char** values) try {
  troupe::tool::run({values + 1, values + count});
  troupe::os::checked(std::fflush(stdout), "cannot write the output");
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "troupe: %s\n", troupe::os::printable(failure.what()).c_str());
  return 1;
}
