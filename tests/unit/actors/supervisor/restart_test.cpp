// A spawner, spawn coordinator or detector that fails is restarted, and the job goes on.
#include <boost/test/unit_test.hpp>

#include "actors/detector/supervised_detector.hpp"
#include "actors/supervisor/job/job_supervisor.hpp"
#include "os/host.hpp"

using namespace troupe;
using namespace std::chrono_literals;

namespace {

caf::actor find(caf::actor_system& system, caf::atom_value name) {
  return system.registry().get<caf::actor>(name);
}

/// Kills the child of that name at once and, if `repeats`, each of its successors.
caf::behavior killer(caf::event_based_actor* self, caf::atom_value name, bool repeats) {
  const auto kill_child = [self, name, repeats](int /*reminder*/) {
    self->send_exit(find(self->system(), name), caf::exit_reason::kill);
    if (repeats) self->delayed_send(self, 1ms, 0);
  };
  kill_child(0);
  return {kill_child};
}

/// The status of a job that runs `script`, or 99 if the job supervisor gave up.
int run_killing(const std::string& script, caf::atom_value name, bool repeats) {
  supervisor::job_request request;
  request.first_world = {.programs = {{{{"sh", "-c", script}, "/", {}, 1}, {{os::host_name()}}}},
                         .origin = "/"};
  request.time_limit = 60s;
  return os::process::fork({},
                           [&] {
                             try {
                               return supervisor::run_job(request, [&](caf::actor_system& system) {
                                 system.spawn(killer, name, repeats);
                               });
                             } catch (const std::runtime_error&) {
                               return 99;
                             }
                           })
      .reap()
      .number();
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_job_starts_although_its_spawner_or_detector_dies) {
  BOOST_TEST(run_killing("exit 7", caf::atom("spawner"), false) == 7);
  BOOST_TEST(run_killing("exit 7", caf::atom("detector"), false) == 7);
  BOOST_TEST(run_killing("exit 7", runtime::supervised_actor::key_of("coordinator"), false) == 7);
}

BOOST_AUTO_TEST_CASE(a_child_that_keeps_failing_ends_its_supervisor) {
  BOOST_TEST(run_killing("exec sleep 600", caf::atom("spawner"), true) == 99);
  BOOST_TEST(run_killing("exec sleep 600", runtime::supervised_actor::key_of("coordinator"), true) == 99);
}

BOOST_AUTO_TEST_CASE(a_restarted_detector_watches_what_the_last_one_watched) {
  os::event_loop loop;
  runtime::inline_system runtime;
  std::unique_ptr<troupe::detector::supervised_detector> detector;
  protocol::host_index silent = 0;
  const auto supervise = [&](caf::event_based_actor* self, protocol::host_index peer) -> caf::behavior {
    detector = std::make_unique<troupe::detector::supervised_detector>(*self, detector::timing{12ms});
    detector->watch(peer, 12ms);
    self->set_down_handler([&](caf::down_msg& notice) { detector->restart_after(notice); });
    return {[&](const detector::finding& news) {
      if (const auto* verdict = std::get_if<detector::silent>(&news)) silent = verdict->peer;
      if (silent != 0) runtime.stop();
    }};
  };
  const caf::actor parent = runtime.actors().spawn(supervise, 3U);
  runtime.run_ready();
  const caf::actor first = find(runtime.actors(), caf::atom("detector"));
  caf::anon_send_exit(first, caf::exit_reason::kill);
  os::timer hang(loop, [&] { runtime.stop(); });
  hang.start(60s);
  runtime.run(loop);
  BOOST_TEST(silent == 3U);
  BOOST_TEST((find(runtime.actors(), caf::atom("detector")) != first));
}
