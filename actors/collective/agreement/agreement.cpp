#include "actors/collective/agreement/agreement.hpp"

#include <algorithm>

#include "actors/collective/constructors/context_ids.hpp"
#include "actors/rank/introspection/agreement_report.hpp"

namespace troupe {

agreement::agreement(communicator& comm, std::uint32_t flag) : comm_(&comm), flag_(flag) {
  // First, so that no round is used up if this throws for lack of a vote slot.
  if (host_agreement::suits(comm)) on_host_.emplace(comm);
  round_ = comm.begin_agreement();
}

void agreement::on_start() {
  publish_agreement(comm_->owner().page(), comm_->context(), round_);
  if (on_host_) {
    on_host_->vote(round_, flag_);
    run();
    return;
  }
  rank_actor& rank = comm_->owner();
  const auto failures = comm_->failures().begin();
  rank.subscribe(*this);
  rank.tell(protocol::contribution{
      .context = comm_->context(),
      .round = round_,
      .members = comm_->member_list(),
      .boundary = static_cast<std::uint32_t>(comm_->boundary()),
      .flag = flag_,
      .acknowledged = {failures, failures + static_cast<std::ptrdiff_t>(comm_->acknowledged())}});
}

void agreement::on_mail(const protocol::to_rank& mail) {
  const auto* decided = std::get_if<protocol::decision>(&mail);
  if (decided == nullptr || decided->context != comm_->context() || decided->round != round_) return;
  unsubscribe();
  conclude(*decided);
}

bool agreement::run() {
  auto decided = on_host_ ? on_host_->count() : std::nullopt;
  if (!decided) {
    comm_->owner().progress().schedule(*this);
    return false;
  }
  conclude(std::move(*decided));
  return true;
}

void agreement::conclude(protocol::decision decided) {
  decision_ = std::move(decided);
  for (const process_id member : decision_.absent) comm_->add_absentee(member);
  complete();
}

std::uint32_t agreement::flag() const {
  return comm_->remote().first == 0 ? decision_.low_flag : decision_.high_flag;
}

ref<communicator> agreement::survivors() const {
  const group failed(decision_.failed);
  const group& everyone = *comm_->everyone();
  std::vector<process_id> members;
  int boundary = 0;
  for (int position = 0; position < everyone.size(); ++position) {
    if (failed.contains(everyone[position])) continue;
    members.push_back(everyone[position]);
    if (position < comm_->boundary()) ++boundary;
  }
  if (failed.size() > 0) comm_->owner().tolerance().report_failures();
  if (failed.size() > 0 && !members.empty() && members.front() == comm_->owner().id())
    comm_->owner().tell(
        protocol::journal_note{protocol::shrunk{everyone.size(), everyone.size() - failed.size()}});
  if (comm_->is_inter() && (boundary == 0 || boundary == std::ssize(members))) return nullptr;
  context_id context = child_context(comm_->context(), context_kind::shrink, round_);
  // Connected jobs that lose each other may decide differently, and their messages must then not match.
  const auto is_foreign = [&](process_id id) { return job_of(id) != job_of(everyone[0]); };
  if (std::ranges::any_of(everyone.members(), is_foreign)) {
    for (const process_id id : members) context = derive_context(context, static_cast<std::uint64_t>(id));
  }
  return make_ref<communicator>(comm_->owner(), context, make_ref<group>(std::move(members)), boundary);
}

}  // namespace troupe
