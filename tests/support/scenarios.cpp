// Makes a Boost.Test case of each scenario of the programs in tests/programs.
// With `-- across-hosts`, which is for use inside tests/support/cluster, it makes a case of each networked
// scenario for each network transport instead.
#include <boost/test/unit_test.hpp>
#include <iterator>
#include <sstream>

#include "tests/support/job.hpp"

namespace troupe::test {
namespace {

struct scenario {
  std::string program, name;
  int ranks = 0, deaths = 0;
  bool is_networked = false;
  command flags;
};

command words_of(std::istream&& text) { return {std::istream_iterator<std::string>(text), {}}; }

std::vector<scenario> scenarios_of(const std::string& name) {
  const ending listing = run({program(name)});
  if (listing.status != 0)
    throw std::runtime_error("cannot list the scenarios of " + name + ": " + listing.err);
  std::vector<scenario> scenarios;
  std::istringstream lines(listing.out);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields(line);
    scenario& entry = scenarios.emplace_back(scenario{name});
    fields >> entry.name >> entry.ranks >> entry.deaths >> entry.is_networked;
    entry.flags = words_of(std::move(fields));
  }
  return scenarios;
}

void play(const scenario& entry) {
  command words = mpiexec(entry.flags);
  words.insert(words.end(), {"-n", std::to_string(entry.ranks), program(entry.program), entry.name});
  const ending result = run(words);
  BOOST_TEST_CONTEXT(result) {
    BOOST_TEST(result.status == 0);
    BOOST_TEST(!contains(result.out, "FAIL"));
    BOOST_TEST(occurrences(result.out, "PASS\n") == static_cast<std::size_t>(entry.ranks - entry.deaths));
  }
}

/// Neighbouring ranks are on different hosts.
scenario across_hosts(scenario entry, const std::string& transport) {
  const std::string slots = std::to_string(entry.ranks);
  entry.flags.insert(entry.flags.end(),
                     {"-H", "node1:" + slots + ",node2:" + slots, "--map-by", "node", "--bind-to", "none",
                      transport == "encrypted_tcp" ? "--encrypt=all" : "--transport=" + transport});
  if (transport == "ucx") entry.flags.insert(entry.flags.end(), {"-x", "SCENARIO_WARM_UP=1"});
  return entry;
}

void add_cases(boost::unit_test::test_suite& suite, const scenario& entry, bool is_across_hosts) {
  if (!is_across_hosts) return suite.add(BOOST_TEST_CASE_NAME([entry] { play(entry); }, entry.name));
  if (!entry.is_networked) return;
  for (const std::string transport : {"tcp", "encrypted_tcp", "ucx"}) {
    suite.add(BOOST_TEST_CASE_NAME([spread = across_hosts(entry, transport)] { play(spread); },
                                   entry.name + "_over_" + transport));
  }
}

bool register_scenarios() {
  auto& master = boost::unit_test::framework::master_test_suite();
  const bool is_across_hosts = master.argc > 1 && master.argv[1] == std::string_view("across-hosts");
  for (const std::string& name : words_of(std::istringstream(TROUPE_TEST_PROGRAMS))) {
    auto* suite = BOOST_TEST_SUITE(name);
    for (const scenario& entry : scenarios_of(name)) add_cases(*suite, entry, is_across_hosts);
    if (suite->size() > 0) master.add(suite);
  }
  return true;
}

}  // namespace
}  // namespace troupe::test

int main(int argc, char** argv) {
  return boost::unit_test::unit_test_main(troupe::test::register_scenarios, argc, argv);
}
