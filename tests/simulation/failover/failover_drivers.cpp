#include "tests/simulation/failover/failover_drivers.hpp"

namespace troupe::simulation {
namespace {

constexpr duration time_between_calls = 100ms;

}  // namespace

// -- The job supervisor -------------------------------------------------------------------------------------

leader_driver::leader_driver(launcher& root, log_writer& writer)
    : writer(writer), core(*this, writer.log.state()), root_(root) {}

void leader_driver::take_over(const failover::candidacy& own) {
  const failover::section_map& sections = writer.log.state().sections;
  protocol::decode_into(sections.at(failover::section::all_else), saved_fields());
  protocol::decode_into(sections.at(failover::section::agreements), root_.core().job().agreements());
  core.take_over(own);
  for (const auto& [index, contact] : root_.core().contacts().hosts) call(root_.all_.hosts[index]);
}

void leader_driver::call(host& node) {
  if (!core.has_host(node.place) || answered_.contains(node.place)) return;
  root_.actor::after(time_between_calls, [this, &node] { call(node); });
  root_.all_.net.try_once(root_, node, [this, &node] {
    root_.all_.net.try_once(node, root_, [this, &node] {
      if (!core.has_host(node.place) || !answered_.insert(node.place).second) return;
      job_link& link = root_.open_link(node);
      link.down.signal([&link, epoch = writer.log.epoch()] {
        link.node.follower_->core.on_called(epoch) ? link.node.use_link(link) : link.tell_root_of_end();
      });
      core.on_answered(node.place, {});
    });
  });
}

std::string leader_driver::save(failover::section part) {
  return part == failover::section::agreements ? protocol::encode(root_.core().job().agreements()).bytes
                                               : protocol::encode(saved_fields()).bytes;
}

void leader_driver::store(failover::log_record record) {
  writer.commit(
      std::move(record), [this] { after({}, [this] { core.commits().on_stored(); }); },
      [this] { after({}, [this] { step_down(); }); });
}

void leader_driver::step_down() {
  root_.note("steps down");
  root_.kill(false);
}

// -- A node supervisor --------------------------------------------------------------------------------------

void follower_driver::ask_for_support(host_index index, bool has_found_silence, action on_yes) {
  host& voter = node_.all.hosts[index];
  node_.all.net.ask(
      node_, voter, [&voter, has_found_silence] { return voter.follower_->core.supports(has_found_silence); },
      on_yes);
}

void follower_driver::start_candidate(const failover::candidacy& own) {
  cluster& all = node_.all;
  node_.note(
      fmt::format("{} in epoch {}", own.may_lead ? "stands" : "asks whether it is a member", own.epoch));
  log_writer& candidate = all.writers.emplace_back(all.time, all.directory, node_.place);
  candidate.stand(own, [this, own, &all, &candidate](failover::verdict news) {
    node_.take([this, news] {
      try {
        core.on_verdict(news);
      } catch (const std::runtime_error& failure) {
        node_.end(failure.what());
      }
    });
    if (news.what == failover::verdict::kind::leads)
      all.successors.emplace_back(all, candidate).take_over(own);
  });
}

}  // namespace troupe::simulation
