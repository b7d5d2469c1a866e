// The end of a real process reaches the actor that supervises it as a caf::down_msg, with the cause as its
// reason.
#include <boost/test/unit_test.hpp>
#include <csignal>

#include "actors/supervisor/node/processes/rank_processes.hpp"
#include "actors/supervisor/node/rank_proxies.hpp"
#include "os/io/local_socket.hpp"

using namespace troupe;

namespace {

constexpr process_id the_rank = make_process_id(1, 0, 1);

/// A node supervisor's processes and proxies, joined as troupe-node joins them.
struct supervised_host : supervisor::child_process::observer {
  supervised_host() {
    // Without an argument for the function, CAF dereferences a null pointer to an empty tuple.
    const auto start = [this](caf::event_based_actor* self, int /*unused*/) -> caf::behavior {
      proxies = std::make_unique<supervisor::rank_proxies>(*self, loop, [](process_id) {});
      self->set_down_handler([this](const caf::down_msg& notice) {
        mail.emplace_back("down_msg");
        reason = notice.reason;
        cause = proxies->on_down(notice);
        runtime.stop();
      });
      return {[this](const protocol::from_rank&) { mail.emplace_back("message"); }};
    };
    parent = runtime.actors().spawn(start, 0);
    runtime.run_ready();
  }

  /// Runs until the down_msg has come.
  void run(const std::string& script) {
    const protocol::world_description world{
        .index = 1, .members = {the_rank}, .programs = {{{"sh", "-c", script}, "/"}}, .origin = "/"};
    processes.launch({world, {{}}, {the_rank}});
    os::timer hang(loop, [this] { runtime.stop(); });
    hang.start(std::chrono::minutes(1));
    runtime.run(loop);
  }

  void on_attached(process_id /*rank*/, pid_t /*pid*/, os::descriptor /*link*/) override {}
  void on_ended(const protocol::ended& news) override {
    before_end();
    proxies->terminate(news);
  }

  os::event_loop loop;
  runtime::inline_system runtime;
  caf::actor parent;
  std::unique_ptr<supervisor::rank_proxies> proxies;
  supervisor::job_sender ignore = [](const protocol::to_job&) {};
  supervisor::output_relay output{loop, ignore, [] {}};
  supervisor::input_feed input{loop, ignore};
  supervisor::rank_processes processes{loop, shm::segment::create(), {}, *this, ignore, output, input};
  std::function<void()> before_end = [] {};

  std::vector<std::string> mail;
  caf::error reason;
  std::optional<protocol::ended> cause;
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_killed_rank_reaches_its_supervisor_as_a_down_msg_behind_its_last_message,
                        supervised_host) {
  proxies->add(the_rank);
  auto [near_end, far_end] = os::socket_pair();
  proxies->connect(the_rank, protocol::link(std::move(near_end)));
  protocol::link rank(std::move(far_end));
  // The supervisor has not read this when it sees the process end.
  before_end = [&] {
    rank.queue(protocol::encode(protocol::from_rank{protocol::tolerant{}}));
    rank.wait_until_flushed();
  };
  run("kill -KILL $$");
  BOOST_TEST(mail == (std::vector<std::string>{"message", "down_msg"}), boost::test_tools::per_element());
  BOOST_TEST(static_cast<bool>(reason));
  BOOST_TEST((cause && cause->process == the_rank && cause->notice(true).signal == SIGKILL));
}

BOOST_FIXTURE_TEST_CASE(the_loss_of_a_ranks_link_is_not_yet_its_end, supervised_host) {
  proxies->add(the_rank);
  proxies->connect(the_rank, protocol::link(os::socket_pair().first));
  run("exit 3");
  BOOST_TEST((mail.size() == 1 && cause && cause->status && cause->status->code == 3));
}
