// Healing, where it takes kills from outside, hosts, or files that outlive a job.
#include <csignal>
#include <filesystem>
#include <fstream>

#include "tests/support/cluster.hpp"

using namespace troupe::test;

namespace {

namespace fs = std::filesystem;

struct checkpoint_folder {
  checkpoint_folder() { fs::create_directory(path); }
  ~checkpoint_folder() { fs::remove_all(path); }

  /// Leaves checkpoints 2 and 3, of rounds 4 and 6, if it crashes.
  [[nodiscard]] ending count(const char* how, const char* ranks = "3") const {
    return run({"env", "TROUPE_CHECKPOINT_DIR=" + path.string(), built("bin/mpiexec"), "-n", ranks,
                "--spares", "1", program("healing"), "resume_from_a_directory", how});
  }
  void overwrite(const char* name, std::streamoff place) const {
    std::fstream(path / name, std::ios::in | std::ios::out).seekp(place).put('\x7f');
  }

  fs::path path = fs::temp_directory_path() / ("troupe checkpoints " + std::to_string(::getpid()));
};

void expect_start_from(const ending& result, const std::string& round) {
  BOOST_TEST((result.status == 0 && occurrences(result.out, "from round " + round + "\n") == 3), result);
}

void expect_refusal(const ending& result, const std::string& cause) {
  BOOST_TEST(
      (contains(result.out, "refused") && !contains(result.out, "from round") && contains(result.err, cause)),
      result);
}

std::string last_line(const std::string& text) { return text.substr(text.rfind("checksum")); }

}  // namespace

BOOST_AUTO_TEST_SUITE(healing)

BOOST_AUTO_TEST_CASE(deaths_during_recovery_are_survived) {
  for (int seed = 1; seed <= 12; ++seed) {
    const ending result = run(
        mpiexec({"-n", "4", "--with-ft", "ulfm", "--spares", std::to_string(seed % 3), "--checkpoint-copies",
                 "3", program("healing"), "deaths_come_at_any_instant", std::to_string(seed)}));
    BOOST_TEST((result.status == 0 && !contains(result.out, "FAIL") && contains(result.out, "healed")),
               "seed " << seed << result);
  }
}

BOOST_FIXTURE_TEST_CASE(heat_gives_one_checksum_on_any_ranks_with_any_deaths, checkpoint_folder) {
  const std::string heat = built("samples/heat"), quiet = last_line(run({heat, "3000"}).out);
  // Each first rank is killed in turn. Two more checkpoints show that the last death has been healed.
  const char* script = R"script(
    cd "$TROUPE_CHECKPOINT_DIR"
    newest() { ls | sed -n 's/^checkpoint-\([0-9]*\).*/\1/p' | sort -n | tail -n 1; }
    "$0" -n 3 --checkpoint-copies 2 sh -c 'echo $$ >pid-$TROUPE_RANK-of-$TROUPE_SIZE; exec "$0" 3000' "$1" &
    for rank in 0 1 2; do
      seen=$(newest)
      until (($(newest) + 0 > seen + 1)); do sleep 0.001; done
      kill -9 "$(<pid-$rank-of-3)"
    done
    wait $!)script";
  const ending result = run(
      {"env", "TROUPE_CHECKPOINT_DIR=" + path.string(), "bash", "-c", script, built("bin/mpiexec"), heat});
  BOOST_TEST((result.status == 0 && occurrences(result.err, "killed by signal 9") == 3), result);
  BOOST_TEST(last_line(result.out) == quiet);
}

BOOST_AUTO_TEST_CASE(heat_outlives_a_host, *boost::unit_test::precondition(hosts_allowed{})) {
  const std::string heat = built("samples/heat"), quiet = last_line(run({heat, "3000"}).out);
  const ending result = run(on_hosts(3, R"(
    export TROUPE_CHECKPOINT_DIR=$(mktemp -d)
    mpiexec --failure-timeout 1 -H node1:2,node2:2,node3 ')" +
                                            heat + R"(' 3000 &
    until compgen -G "$TROUPE_CHECKPOINT_DIR/checkpoint-*-of-5" >/dev/null; do sleep 0.01; done
    cluster cut node2
    wait $! && rm -r "$TROUPE_CHECKPOINT_DIR")"));
  BOOST_TEST((result.status == 0 && contains(result.err, "host node2 is lost")), result);
  BOOST_TEST(last_line(result.out) == quiet);
}

BOOST_FIXTURE_TEST_CASE(a_job_resumes_and_then_removes_its_files, checkpoint_folder) {
  BOOST_TEST(count("crash").status == 3);
  expect_start_from(count("finish"), "6");
  BOOST_TEST(fs::is_empty(path));
}

BOOST_FIXTURE_TEST_CASE(a_damaged_checkpoint_is_refused_for_an_older_one, checkpoint_folder) {
  BOOST_TEST(count("crash").status == 3);
  overwrite("checkpoint-3.rank-1-of-3", 1000);
  const ending result = count("finish");
  expect_start_from(result, "4");
  BOOST_TEST(contains(result.err, "checkpoint-3.rank-1-of-3 is refused: it is damaged"), result);
}

BOOST_FIXTURE_TEST_CASE(refused_files_are_never_overwritten, checkpoint_folder) {
  BOOST_TEST(count("crash").status == 3);
  expect_refusal(count("finish", "2"), "checkpoint-3.rank-0-of-3 is refused: it is from a job of 3 ranks");
  overwrite("checkpoint-3.rank-0-of-3", 8);
  fs::resize_file(path / "checkpoint-2.rank-2-of-3", 100);
  const ending result = count("finish");
  expect_refusal(result, "its format has the version 127");
  expect_refusal(result, "checkpoint-2.rank-2-of-3 is refused: it has not the length");
  BOOST_TEST(std::distance(fs::directory_iterator(path), fs::directory_iterator()) == 6);
}

BOOST_FIXTURE_TEST_CASE(the_wrapper_unwinds_the_body_and_passes_exceptions_on, checkpoint_folder) {
  std::ofstream(path / "main.cpp") << R"(
    #include <troupe/heal.hpp>
    #include <csignal>
    #include <cstdio>
    struct noisy {
      MPI_Comm comm;
      ~noisy() { std::printf("unwound %d\n", MPI_Barrier(comm) != MPI_SUCCESS); }
    };
    int main() {
      MPI_Comm parent;
      MPI_Init(nullptr, nullptr);
      MPI_Comm_get_parent(&parent);
      MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
      try {
        troupe::heal([&](MPI_Comm comm) {
          int rank = 0;
          std::vector<int> attempts{0};
          MPI_Comm_rank(comm, &rank);
          troupe::keep("attempts", attempts);
          if (attempts[0]++ == 1 && rank == 1) throw std::logic_error("my own");
          if (attempts[0] == 2) MPI_Barrier(comm);
          noisy guard{comm};
          troupe::checkpoint();
          if (rank == 1) std::raise(SIGKILL);
          MPI_Barrier(comm);
        });
      } catch (const std::exception& problem) {
        std::printf("caught %s\n", problem.what());
      }
      return MPI_Finalize();
    })";
  BOOST_TEST_REQUIRE(run({built("bin/mpicxx"), path / "main.cpp", "-o", path / "main"}).status == 0);
  const ending result = run(mpiexec({"-n", "2", path / "main"}));
  BOOST_TEST((result.status == 0 && occurrences(result.out, "unwound 1") == 1 &&
              contains(result.out, "caught my own") && contains(result.out, "another rank has given up")),
             result);
}

BOOST_AUTO_TEST_SUITE_END()
