// Checkpoints in a directory, which outlive their job.
#include <csignal>
#include <filesystem>
#include <fstream>
#include <set>

#include "os/text.hpp"
#include "tests/support/job.hpp"

#include <boost/test/unit_test.hpp>

using namespace troupe::test;

namespace {

namespace fs = std::filesystem;

struct checkpoint_directory {
  checkpoint_directory() { fs::create_directories(path); }
  ~checkpoint_directory() { fs::remove_all(home); }

  [[nodiscard]] command job_with(command words) const {
    words.insert(words.begin(), {"env", "TROUPE_CHECKPOINT_DIR=" + path.string()});
    return words;
  }
  /// Leaves checkpoints 2 and 3, of rounds 4 and 6, unless it is to "finish".
  [[nodiscard]] command counter(const std::string& how, const std::string& ranks = "3") const {
    return job_with({"HOW=" + how, "TMPDIR=" + home.string(), "TROUPE_FORCE_RESUME=" + force,
                     built("bin/mpiexec"), "-n", ranks, "--spares", "1", executable,
                     "resume_from_a_directory", argument});
  }
  [[nodiscard]] ending count(const std::string& how, const std::string& ranks = "3") const {
    return run(counter(how, ranks));
  }
  void crash() const { BOOST_TEST_REQUIRE(count("crash").status == 3); }

  void overwrite(const char* name, std::streamoff place) const {
    std::fstream(path / name, std::ios::in | std::ios::out).seekp(place).put('\x7f');
  }
  /// Their names in order, without what all share.
  [[nodiscard]] std::string files() const {
    std::set<std::string> names;
    for (const auto& entry : fs::directory_iterator(path)) {
      std::string name = entry.path().filename();
      if (name.starts_with("checkpoint-")) names.insert(name.erase(name.find("-of-"), 5).substr(11));
    }
    return troupe::os::join({names.begin(), names.end()});
  }
  void make_draft(const std::string& name) const { fs::rename(path / name, path / (name + ".new")); }

  fs::path home = fs::temp_directory_path() / ("troupe directory " + std::to_string(::getpid()));
  fs::path path = home / "kept";
  std::string executable = program("healing"), argument = "first", force = "off";
};

const std::string last_two = "2.rank-0 2.rank-1 2.rank-2 3.rank-0 3.rank-1 3.rank-2";

void expect_start_from(const ending& result, const std::string& round) {
  BOOST_TEST((result.status == 0 && occurrences(result.out, "from round " + round + "\n") == 3), result);
}

void expect_refusal(const ending& result, const std::string& cause) {
  BOOST_TEST((contains(result.out, "refused") && !contains(result.out, "from round") &&
              contains(result.out + result.err, cause)),
             result);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(checkpoints, checkpoint_directory)

BOOST_AUTO_TEST_CASE(a_job_resumes_and_then_removes_its_files) {
  crash();
  const ending result = count("finish");
  expect_start_from(result, "6");
  BOOST_TEST(occurrences(result.err, "resuming from checkpoint 3 in " + path.string()) == 1U, result);
  BOOST_TEST(fs::is_empty(path));
}

BOOST_AUTO_TEST_CASE(a_copy_of_the_program_resumes_from_the_files_of_a_replacement) {
  BOOST_TEST(count("heal and crash").status == 3);
  BOOST_TEST(files() == last_two);
  fs::copy_file(executable, home / "healing");
  executable = home / "healing";
  expect_start_from(count("finish"), "6");
}

BOOST_AUTO_TEST_CASE(another_command_is_refused_by_name_unless_it_insists) {
  crash();
  const std::string writer = "written by `healing resume_from_a_directory first`";
  argument = "second";
  expect_refusal(count("finish"), writer + ", and this is `healing resume_from_a_directory second`");
  argument = "first";
  fs::copy_file(executable, home / "other");
  executable = home / "other";
  expect_refusal(count("finish"), writer);
  BOOST_TEST(files() == last_two);
  force = "on";
  expect_start_from(count("finish"), "6");
}

// Release 0.1.0 wrote these. Each rank has kept an int named "step", of 100 times the number plus its rank.
BOOST_AUTO_TEST_CASE(format_1_resumes) {
  fs::copy(source("tests/jobs/checkpoints_of_format_1"), path);
  const ending result = run(job_with(mpiexec({"-n", "2", executable, "show_the_step"})));
  BOOST_TEST((result.status == 0 && contains(result.out, "rank 0 is at 300\n") &&
              contains(result.out, "rank 1 is at 301\n")),
             result);
  BOOST_TEST(fs::is_empty(path));
}

BOOST_AUTO_TEST_CASE(format_1_resumes_in_a_program_that_now_keeps_blocks) {
  fs::copy(source("tests/jobs/checkpoints_of_format_1"), path);
  const ending result = run(job_with(mpiexec({"-n", "2", executable, "show_the_step", "as a block"})));
  BOOST_TEST((result.status == 0 && contains(result.out, "rank 1 is at 301\n")), result);
}

BOOST_AUTO_TEST_CASE(a_damaged_checkpoint_is_refused_for_an_older_one) {
  crash();
  overwrite("checkpoint-3.rank-1-of-3", 1000);
  const ending result = count("finish");
  expect_start_from(result, "4");
  BOOST_TEST(contains(result.err, "checkpoint-3.rank-1-of-3 is refused: it is damaged"), result);
}

BOOST_AUTO_TEST_CASE(refused_files_are_never_overwritten) {
  crash();
  expect_refusal(
      count("finish", "2"),
      R"(from a job of 3 ranks, and this one has 2. It cannot be divided anew, because "round" was given to troupe_keep)");
  overwrite("checkpoint-3.rank-0-of-3", 8);
  fs::resize_file(path / "checkpoint-2.rank-2-of-3", 100);
  const ending result = count("finish");
  expect_refusal(result, "its format has the version 127");
  expect_refusal(result, "checkpoint-2.rank-2-of-3 is refused: it has not the length");
  BOOST_TEST(files() == last_two);
}

BOOST_AUTO_TEST_CASE(missing_files_are_no_reason_to_start_afresh) {
  crash();
  for (const char* name : {"checkpoint-2.rank-1-of-3", "checkpoint-3.rank-1-of-3"}) fs::remove(path / name);
  expect_refusal(count("finish"), "checkpoint 3 lacks the file of rank 1");
  BOOST_TEST(files() == "2.rank-0 2.rank-2 3.rank-0 3.rank-2");
}

BOOST_AUTO_TEST_CASE(a_directory_that_cannot_be_read_or_made_is_named_with_the_cause) {
  fs::create_symlink("loop", home / "loop");
  path = home / "loop";
  expect_refusal(count("finish"), "loop cannot be read: Too many levels of symbolic links");
  // Not even root can make a directory there.
  path = "/sys/troupe/kept";
  const ending result = run(job_with(mpiexec({"-n", "2", built("samples/heat"), "100"})));
  BOOST_TEST((result.status != 0 && contains(result.err, "cannot write the checkpoint") &&
              !contains(result.err, "No such file")),
             result);
}

// As a kill leaves them while the ranks commit their files, or begin to remove them.
BOOST_AUTO_TEST_CASE(drafts_complete_a_checkpoint) {
  crash();
  for (const char* name : {"checkpoint-3.rank-0-of-3", "checkpoint-3.rank-2-of-3"}) make_draft(name);
  std::ofstream(path / "checkpoint-4.rank-1-of-3.new") << "TROUPE";
  fs::copy_file(path / "checkpoint-2.rank-1-of-3", path / "checkpoint-1.rank-1-of-3");
  const ending result = count("crash");
  BOOST_TEST((result.status == 3 && contains(result.err, "resuming from checkpoint 3")), result);
  BOOST_TEST(files() == last_two);
}

// As a kill leaves them during the first checkpoint, or at the end of their removal.
BOOST_AUTO_TEST_CASE(drafts_alone_are_no_obstacle) {
  crash();
  for (const std::string number : {"2", "3"}) {
    for (const char* rank : {"0", "2"}) make_draft("checkpoint-" + number + ".rank-" + rank + "-of-3");
    fs::remove(path / ("checkpoint-" + number + ".rank-1-of-3"));
  }
  fs::resize_file(path / "checkpoint-3.rank-0-of-3.new", 100);
  expect_start_from(count("finish"), "0");
  BOOST_TEST(fs::is_empty(path));
}

BOOST_AUTO_TEST_CASE(a_directory_serves_one_job_at_a_time) {
  job first(counter("wait"));
  first.await_output("waiting", 3);
  expect_refusal(count("finish"), "another job is using the checkpoint directory");
  BOOST_TEST(files() == last_two);
  ::kill(first.pid(), SIGKILL);
  expect_start_from(count("finish"), "6");
  first.finish();
}

BOOST_AUTO_TEST_CASE(failed_checkpoints_name_their_cause_and_take_no_room) {
  const ending result = run(job_with(mpiexec({"-n", "2", executable, "checkpoints_fail_for_a_while"})));
  BOOST_TEST((result.status == 3 && occurrences(result.err, "raise ulimit -f") == 4), result);
  BOOST_TEST(files() == "2.rank-0 2.rank-1 6.rank-0 6.rank-1");
}

BOOST_AUTO_TEST_SUITE_END()
