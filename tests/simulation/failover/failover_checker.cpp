#include "tests/simulation/failover/failover_checker.hpp"

namespace troupe::simulation {

failover_checker::failover_checker(cluster& all, invariant_checker& checker) : all_(all), checker_(checker) {
  all.directory.object = std::bind_front(&invariant_checker::object, &checker);
  all.directory.on_appended = std::bind_front(&failover_checker::on_appended, this);
  all.owner.on_ranks_continued = std::bind_front(&invariant_checker::on_ranks_continued, &checker);
}

// An event counts once it is in the journal. A supervisor that is lost before then has told nobody.
void failover_checker::on_appended(failover::job_file file, std::string_view text) {
  for (; file == failover::job_file::journal && !text.empty(); text.remove_prefix(sizeof(std::uint32_t)))
    all_.owner.on_event(
        all_.events.at(protocol::decode<std::uint32_t>(text.substr(0, sizeof(std::uint32_t)))));
  for (; file == failover::job_file::output && !text.empty(); text.remove_prefix(sizeof(output_line))) {
    const auto line = protocol::decode<output_line>(text.substr(0, sizeof(output_line)));
    if (line.number != ++lines_[line.host])
      checker_.object(all_.hosts[line.host].name, "output comes once, and in order");
  }
}

bool failover_checker::could_write_status(const host& node) const {
  const auto is_its_loss = [&](const supervisor::event& news) {
    const auto* loss = std::get_if<supervisor::events::host_lost>(&news);
    return loss != nullptr && loss->host == node.place;
  };
  return node.is_in_the_log && !ended_.contains(node.place) &&
         std::ranges::none_of(all_.events, is_its_loss) && all_.directory.cut_off_until[node.place] != never;
}

void failover_checker::close() {
  for (const host& node : all_.hosts) {
    if (!all_.directory.has_status() && could_write_status(node))
      checker_.object(node.name, "while one host lives, the job ends with a status");
    if (all_.directory.has_status() && !checker_.has_left(node.place) &&
        lines_[node.place] != node.lines_printed)
      checker_.object(node.name, "all output is written before the status");
  }
  for (const launcher& each : all_.successors) {
    if (each.is_alive()) checker_.object(each.name, "everything ends once faults stop (rule 1)");
  }
  const auto has_lost_a_host = [&](const std::set<host_index>& side) {
    return std::ranges::any_of(side, [&](host_index host) { return checker_.is_lost(host); });
  };
  if (std::ranges::all_of(tie_, has_lost_a_host)) checker_.object("job", "of two equal sides, one goes on");
}

}  // namespace troupe::simulation
