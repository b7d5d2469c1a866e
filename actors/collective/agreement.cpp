#include "actors/collective/agreement.hpp"

#include "actors/collective/lineage.hpp"

namespace troupe {

void agreement::on_start() {
  local_rank& rank = comm_->owner();
  if (comm_->everyone()->size() == 1) {
    decision_.low_flag = flag_;
    return complete();
  }
  const auto failures = comm_->failures().begin();
  rank.subscribe(*this);
  rank.tell(protocol::contribution{
      .context = comm_->context(),
      .round = round_,
      .members = comm_->everyone()->members(),
      .boundary = static_cast<std::uint32_t>(comm_->boundary()),
      .flag = flag_,
      .acknowledged = {failures, failures + static_cast<std::ptrdiff_t>(comm_->acknowledged())}});
}

void agreement::on_mail(const protocol::to_rank& mail) {
  const auto* decided = std::get_if<protocol::decision>(&mail);
  if (decided == nullptr || decided->context != comm_->context() || decided->round != round_) return;
  decision_ = *decided;
  unsubscribe();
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
  if (failed.size() > 0) comm_->owner().report_failures();
  if (comm_->is_inter() && (boundary == 0 || boundary == std::ssize(members))) return nullptr;
  return make_ref<communicator>(comm_->owner(), offspring(comm_->context(), birth::shrink, round_),
                                make_ref<group>(std::move(members)), boundary);
}

}  // namespace troupe
