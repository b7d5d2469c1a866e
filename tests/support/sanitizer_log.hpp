// Collects what sanitizers report in any process of a command. Its status and output would not tell: a job
// survives the death of a rank or a host, and what a killed process wrote may never be passed on.
#pragma once

#include <string>

namespace troupe::test {

class sanitizer_log {
public:
  sanitizer_log();
  sanitizer_log(const sanitizer_log&) = delete;
  ~sanitizer_log();

  /// Has the programs that this process goes on to run, and their descendants, report here.
  void receive_from_descendants() const;
  /// Empty if there are none.
  [[nodiscard]] std::string reports() const;

private:
  std::string folder_;
};

}  // namespace troupe::test
