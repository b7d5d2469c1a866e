// Runs each fuzz target on its known inputs, as an ordinary test.
#include <boost/test/unit_test.hpp>

#include "os/text.hpp"
#include "tests/fuzz/target.hpp"

BOOST_AUTO_TEST_CASE(known_inputs_break_no_promise) {
  for (const auto& [name, target] : troupe::fuzz::targets()) {
    for (const std::string& input : troupe::fuzz::known_inputs(name)) {
      try {
        target.check(input);
      } catch (const std::exception& broken) {
        BOOST_ERROR(name << ": " << broken.what() << ", for " << troupe::os::printable(input.substr(0, 200)));
      }
    }
  }
  BOOST_TEST(!troupe::fuzz::targets().empty());
}
