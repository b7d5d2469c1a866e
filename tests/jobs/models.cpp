// The shared-memory protocols under weak ordering, which an x86-64 processor never shows. Spin checks every
// execution of the models in tests/models.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "tests/support/job.hpp"

using namespace troupe::test;

namespace {

/// The number of errors with all orderings, and then without each in turn.
const std::string check_model = R"--(cd "$(mktemp -d)" && trap 'rm -r "$PWD"' EXIT
  for without in 0 $(grep -oE '(ordered_by\(|WITHOUT == )[0-9]' "$0" | grep -o '.$' | sort -u); do
    spin -a -DWITHOUT=$without "$0" >/dev/null && cc -w -DSAFETY -o pan pan.c || exit
    ./pan -w16 | sed -n 's/.*errors: //p' | tr -d '\n'
  done)--";

}  // namespace

BOOST_AUTO_TEST_SUITE(models)

BOOST_DATA_TEST_CASE(a_protocol_holds_and_needs_each_of_its_orderings,
                     boost::unit_test::data::make({"copier", "ring", "board", "window"}), name) {
  const ending result =
      run({"bash", "-c", check_model, source("tests/models/" + std::string(name) + ".pml")});
  BOOST_REQUIRE_MESSAGE(result.status == 0 && result.out.size() > 1, result);
  BOOST_TEST(result.out == '0' + std::string(result.out.size() - 1, '1'));
}

BOOST_AUTO_TEST_SUITE_END()
