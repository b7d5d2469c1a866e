// The log in a real directory. The simulation has its races, on a model of one.
#include <boost/test/unit_test.hpp>
#include <fstream>

#include "failover/job_directory.hpp"
#include "tests/support/scratch_folder.hpp"

using namespace troupe::failover;

namespace {

struct supervisor {
  explicit supervisor(const std::filesystem::path& path) : directory(path) {}

  bool commit(const std::string& state) {
    return log.commit({.sections = {{section::all_else, state}}, .sessions = {{0, {}}, {1, {}}}});
  }
  [[nodiscard]] std::string state() const { return log.state().sections.at(section::all_else); }

  job_directory directory;
  state_log log{directory, 300};
};

struct started_job : troupe::test::scratch_folder {
  started_job() {
    first.directory.prepare("", -1);
    first.log.start();
  }

  supervisor first{path}, second{path}, third{path};
};

bool leads(supervisor& candidate, host_index host, epoch_number known) {
  return candidate.log.take_over({host, known, true, 0}).what == verdict::kind::leads;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(log_of_a_detached_job, started_job)

BOOST_AUTO_TEST_CASE(a_successor_has_the_last_record_and_the_log_stays_small) {
  for (int count = 1; count <= 1000; ++count) BOOST_REQUIRE(first.commit(std::to_string(count)));
  BOOST_TEST(std::filesystem::file_size(path / "state/1.log0") < 2000U);
  BOOST_REQUIRE(leads(second, 1, 1));
  BOOST_TEST(second.state() == "1000");
}

BOOST_AUTO_TEST_CASE(only_one_candidate_wins_and_the_last_supervisor_commits_no_more) {
  first.commit("old");
  BOOST_TEST(leads(second, 0, 1));
  BOOST_TEST(!leads(third, 1, 1));
  BOOST_TEST(!first.commit("late"));
  BOOST_REQUIRE(leads(third, 1, 2));
  BOOST_TEST(third.state() == "old");
}

BOOST_AUTO_TEST_CASE(a_record_that_was_cut_short_is_left_out) {
  first.commit("whole");
  first.commit("torn");
  const auto file = path / "state/1.log0";
  std::filesystem::resize_file(file, std::filesystem::file_size(file) - 1);
  BOOST_REQUIRE(leads(second, 1, 1));
  BOOST_TEST(second.state() == "whole");
}

BOOST_AUTO_TEST_CASE(a_host_that_was_dismissed_cannot_unseat_the_supervisor) {
  first.commit("both");
  first.log.commit({.dismissed = {1}});
  BOOST_TEST((second.log.take_over({1, 1, true, 0}).what == verdict::kind::dismissed));
  BOOST_TEST(first.log.commit({}));
}

BOOST_AUTO_TEST_CASE(a_successor_writes_the_output_that_was_only_logged) {
  first.commit("started");
  first.log.commit({.writes = {{job_file::output, 0, "result"}}});
  std::filesystem::resize_file(path / "stdout", 2);
  BOOST_REQUIRE(leads(second, 1, 1));
  std::string text;
  std::ifstream(path / "stdout") >> text;
  BOOST_TEST(text == "result");
}

BOOST_AUTO_TEST_SUITE_END()
