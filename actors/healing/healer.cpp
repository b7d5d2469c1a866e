#include "actors/healing/healer.hpp"

#include <fmt/format.h>

#include "actors/collective/agreement.hpp"
#include "actors/collective/construction.hpp"
#include "actors/healing/resumption.hpp"
#include "actors/inspection/statement.hpp"

namespace troupe::healing {
namespace {

/// A body that kills its own process would be run for ever.
constexpr int most_setbacks = 100;

/// What a seated member says in an agreement. It holds if all say it.
enum claim : std::uint32_t {
  has_copies = 1,
  has_stored = 2,
  has_finished = 4,
  misses_no_spare = 8,
};

bool is_fault(const error& problem) {
  return problem.kind() == error_class::proc_failed || problem.kind() == error_class::revoked;
}

struct report_heading {
  std::int32_t seat, setbacks;
  std::uint64_t checkpoint;
  std::int32_t parts;
  std::int32_t is_crowded;
};

}  // namespace

healer::healer(local_rank& rank, options chosen)
    : rank_(rank),
      options_(std::move(chosen)),
      crew_(rank),
      seat_(crew_.was_recruited() ? no_seat : crew_.comm().position()),
      purpose_(is_seated() ? recover : none),
      is_crowded_(is_seated() && is_crowded(rank.welcome().world_context)) {
  rank.declare_tolerant();
  rank.uses_ulfm = true;
  // Without mpiexec there is one rank, and the job ends with it.
  if (rank.welcome().command.empty()) options_.spares = 0;
}

// -- Between attempts ---------------------------------------------------------------------------------------

ref<communicator> healer::begin_attempt() {
  interrupter_.reset();
  for (;;) {
    const char* const call = current_call();
    if (!is_seated()) set_current_call(inspection::standby_call);
    const std::uint32_t reasons = crew_.muster(purpose_);
    set_current_call(call);
    if ((reasons & finish) != 0) {
      if (is_seated() && !options_.directory.empty()) files().remove_all();
      return nullptr;
    }
    if (reasons == none) fail(error_class::proc_failed, "every rank has failed");
    if ((reasons & give_up) != 0) {
      throw crew_.trouble().empty() ? error(error_class::other, "another rank has given up")
                                    : error(error_class::spawn, crew_.trouble());
    }
    if ((reasons & recover) != 0 && crew_.size() < crew_.seats()) {
      crew_.grow_to(crew_.seats());
    } else if ((reasons & recover) == 0 || reseat()) {
      crew_.grow_to(crew_.seats() + options_.spares);
      if (is_seated()) break;
    }
  }
  interrupter_.emplace(*work_, *control_);
  return work_;
}

bool healer::reseat() {
  communicator& everyone = crew_.comm();
  std::optional<recovery_plan> plan;
  try {
    const interrupter guard(everyone, everyone);
    auto planned = plan_recovery(take_census(), crew_.seats(), options_.copies);
    shelf_.deliver(everyone, planned.deliveries);
    plan = std::move(planned);
  } catch (const error& problem) {
    if (!is_fault(problem)) purpose_ = give_up;
  }
  agreement ready(everyone, plan ? 1 : 0);
  rank_.run(ready);
  if (!plan || ready.flag() == 0 || !ready.is_clean()) return false;
  if (plan->setbacks > most_setbacks)
    fail(error_class::proc_failed, "the body has failed {} times in a row without a checkpoint",
         plan->setbacks);
  sit_down(*plan);
  return true;
}

std::vector<report> healer::take_census() {
  communicator& everyone = crew_.comm();
  std::vector<std::int32_t> own = shelf_.parts();
  const auto headings = gather_from_everyone(
      everyone, report_heading{seat_, setbacks_, shelf_.number(), static_cast<std::int32_t>(own.size()),
                               is_crowded_ ? 1 : 0});
  std::vector<report> census;
  std::vector<buffer> lists;
  census.reserve(headings.size());
  for (const auto& [seat, setbacks, checkpoint, parts, is_crowded] : headings) {
    census.push_back({(*everyone.everyone())[static_cast<int>(census.size())], seat, setbacks, checkpoint,
                      std::vector<std::int32_t>(parts)});
    lists.push_back(bytes_of(census.back().parts));
    is_crowded_ |= is_crowded != 0;
  }
  perform(rank_, collective(everyone, [&](const team& all) {
            return algorithm::allgather(all, bytes_of(own), blocks::listed(lists));
          }));
  return census;
}

void healer::sit_down(const recovery_plan& plan) {
  const ref<const group> seating = make_ref<group>(plan.seating);
  seat_ = seating->rank_of(rank_.id()).value_or(no_seat);
  shelf_.adopt(plan, seat_);
  if (!is_seated()) return;
  const auto origin = static_cast<std::uint64_t>(crew_.comm().context());
  work_ = make_ref<communicator>(rank_, make_context(~origin, 0, is_crowded_), seating);
  control_ = make_ref<communicator>(rank_, make_context(~origin, 1, is_crowded_), seating);
  holders_ = plan.holders;
  setbacks_ = plan.setbacks + 1;
  purpose_ = recover;
  kept_.clear();
  is_over_ = false;
  loss_ = plan.lost.empty()
              ? ""
              : fmt::format("all copies of the checkpoint of rank {} are lost", fmt::join(plan.lost, ", "));
}

// -- During an attempt --------------------------------------------------------------------------------------

bool healer::resume() {
  if (shelf_.number() > 0) return true;
  std::uint64_t number = 0;
  try {
    if (!options_.directory.empty()) number = find_whole_checkpoint(*control_, files(), shelf_.draft(seat_));
  } catch (const error& problem) {
    if (is_fault(problem)) return false;
    throw;
  }
  if (number > 0) return commit(number, false);
  if (!loss_.empty()) throw error(error_class::proc_failed, loss_);
  return true;
}

void healer::keep(std::string_view name, std::span<std::byte> memory) {
  const bool is_first = !kept_.contains(name);
  const auto saved = is_first && shelf_.number() > 0 ? shelf_.part(seat_).find(name) : std::nullopt;
  if (saved && saved->size() != memory.size())
    fail(error_class::size, "{:?} has {} bytes, but {} in the checkpoint", name, memory.size(),
         saved->size());
  if (saved) std::copy_n(saved->data(), saved->size(), memory.data());
  kept_.insert_or_assign(std::string(name), memory);
}

bool healer::checkpoint() {
  rank_.progress().read_mail();
  if (is_interrupted()) return false;
  shelf_.draft(seat_).capture(kept_);
  return commit(shelf_.number() + 1, !options_.directory.empty());
}

bool healer::commit(std::uint64_t number, bool stores) {
  std::uint32_t claims = 0;
  std::optional<error> setback;
  try {
    shelf_.exchange_drafts(*control_, holders_);
    claims |= has_copies;
    if (stores) files().store({number, static_cast<std::uint64_t>(control_->context())}, shelf_.draft(seat_));
    claims |= has_stored;
  } catch (const error& problem) {
    if (!is_fault(problem)) setback = problem;
  }
  if (!crew_.lacks(crew_.seats() + options_.spares)) claims |= misses_no_spare;
  const std::uint32_t holding = vote(claims);
  if ((holding & has_copies) != 0) {
    shelf_.commit(number);
    setbacks_ = 0;
  }
  if (setback && is_over_) purpose_ = give_up;
  if (is_over_ && !setback) return false;
  if (!is_over_ && (holding & misses_no_spare) == 0) top_up();
  if (setback) throw error(*setback);
  if ((holding & has_stored) == 0) fail(error_class::io, "another rank cannot write its checkpoint");
  if (stores && number > 2) files().remove(number - 2);
  return true;
}

void healer::top_up() {
  crew_.muster(purpose::top_up);
  // The spares would not see the revocation, and would wait for ever in a spawn that the others have left.
  if (interrupter_) interrupter_->exempt(crew_.comm().context());
  crew_.grow_to(crew_.seats() + options_.spares);
}

/// Gives the claims that hold. Unless they commit a checkpoint, the attempt is over.
std::uint32_t healer::vote(std::uint32_t claims) {
  agreement poll(*control_, claims);
  rank_.run(poll);
  const std::uint32_t holding = poll.is_clean() ? poll.flag() : 0;
  is_over_ = (holding & has_copies) == 0;
  if (is_over_) rank_.revoke_here(work_->context());
  if ((holding & has_finished) != 0) purpose_ = finish;
  return holding;
}

void healer::end_attempt(ending how) {
  if (how == ending::abandoned) work_->revoke();
  if (!is_over_) vote(how == ending::finished ? has_finished : claim{});
  if (how == ending::abandoned) purpose_ = give_up;
  if (interrupter_) interrupter_->check();
}

}  // namespace troupe::healing
