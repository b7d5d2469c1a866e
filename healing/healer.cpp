#include "healing/healer.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <numeric>
#include <set>

#include "actors/collective/agreement/agreement.hpp"
#include "actors/collective/constructors/context_ids.hpp"
#include "healing/gather.hpp"
#include "healing/redistribution.hpp"
#include "healing/restart.hpp"
#include "os/text.hpp"

namespace troupe::healing {
namespace {

using ending = protocol::leaves_body::ending;

/// The bits that a rank contributes to an agreement. A claim holds if all ranks make it.
enum claim : std::uint32_t {
  takes_checkpoint = 1,
  has_stored = 2,
  has_finished = 4,
  made_no_progress = 8,
  may_stay = 16
};

context_id context_for(const rank_actor& self, int ordinal) {
  return child_context(self.welcome().world_context, context_kind::healing, ordinal);
}

std::uint64_t traffic_of(const rank_actor& self) {
  return self.page().done.messages_sent.get() + self.page().done.collectives.get();
}

}  // namespace

healer::healer(rank_actor& self, options chosen)
    : self_(self),
      options_(std::move(chosen)),
      watch_(self, context_for(self, 1)),
      work_(make_ref<communicator>(self, context_for(self, 0), self.world())),
      control_(make_ref<communicator>(self, context_for(self, 1), self.world())),
      store_(*control_, options_.is_supervised),
      lock_(options_.directory),
      end_of_healing_(self),
      move_request_(self) {
  // What is in a buffer when the image is taken would be written by every attempt.
  buffers_.flush();
  open_files_.emplace(*control_, options_.mpi_files);
}

// -- The start of an attempt --------------------------------------------------------------------------------

void healer::resume(const protocol::body_may_run& order) {
  if (!order.refusal.empty()) {
    has_left_ = true;
    throw error(error_class::proc_failed, order.refusal);
  }
  attempt_ = order.attempt;
  count_ = order.count;
  try {
    fetch_checkpoint(order);
  } catch (const error& problem) {
    // All ranks have this error, and a revocation would hide it from the slower ones.
    leave(problem.kind() == error_class::proc_failed ? ending::work_lost : ending::abandoned);
    throw;
  }
  traffic_at_start_ = traffic_of(self_);
}

void healer::fetch_checkpoint(const protocol::body_may_run& order) {
  const recovery_plan plan = store_.recover(options_.copies, order.checkpoint > 0);
  const part_label& found = plan.checkpoint;
  const bool is_first_attempt = !order.has_gone_back;
  stored_ = found.stored;
  if (!options_.directory.empty()) open_directory(order.has_gone_back);
  if (files_ && (found.number == 0 || found.number < stored_) &&
      resume_from_directory(*files_, is_first_attempt))
    return;
  if (files_) files_->clean_up(stored_, 0);
  if (!plan.lost.empty())
    fail(error_class::proc_failed, "all copies of the checkpoint of rank {} are lost",
         fmt::join(plan.lost, ", "));
  if (found.number == 0) return is_first_attempt ? open_files_->stay() : open_files_->go_back_to_entry();

  std::vector<const checkpoint_part*> parts;
  for (const auto& [of_rank, part] : store_.held()) {
    if (heir_of(of_rank, size()) == rank()) parts.push_back(&part);
  }
  open_files_->go_back(parts.empty() ? "" : parts[0]->positions(), order.has_run_main_again);
  number_ = found.number;
  if (found.ranks != size()) adopt(found.number, parts, found.ranks);
}

void healer::open_directory(bool has_gone_back) {
  const auto all = gather_from_everyone(*control_, options_.command.digest);
  const std::set digests(all.begin(), all.end());
  options_.command.digest = std::reduce(digests.begin(), digests.end());
  lock_.acquire(*control_, job_of(self_.id()), has_gone_back);
  files_.emplace(options_.directory, rank(), size());
}

bool healer::resume_from_directory(checkpoint_files& files, bool is_first_attempt) {
  const stored_checkpoint found = find_whole_checkpoint(
      *control_, files, options_.forces_resume ? std::nullopt : std::optional(options_.command));
  stored_ = found.number;
  if (found.number == 0) return false;
  is_first_attempt ? open_files_->stay() : open_files_->go_to_ends();
  std::vector<const checkpoint_part*> parts;
  parts.reserve(found.parts.size());
  for (const checkpoint_part& part : found.parts) parts.push_back(&part);
  adopt(found.number, parts, found.ranks);
  if (rank() == 0) {
    fmt::print(stderr, "troupe: resuming from checkpoint {} in {}{}\n", found.number,
               os::printable(files.directory().string()),
               found.ranks == size() ? "" : fmt::format(", which {} ranks have taken", found.ranks));
  }
  files.clean_up(found.number, found.ranks);
  return true;
}

void healer::adopt(std::uint64_t number, const std::vector<const checkpoint_part*>& parts, int its_ranks) {
  checkpoint_part room;
  const auto regions =
      its_ranks == size() ? parts.at(0)->regions() : regions_for_new_size(*control_, parts, its_ranks, room);
  capture(regions);
  commit(number, 0);
}

// -- During an attempt --------------------------------------------------------------------------------------

void healer::keep(const region& memory) {
  if (memory.kind == region::sharing::own && options_.may_shrink)
    fail(error_class::arg, "a job that may shrink must keep {:?} as shared data or as a block", memory.name);
  const std::uint64_t traffic = traffic_of(self_);
  if (number_ > 0 && !kept_.contains(memory.name)) restore(memory);
  traffic_at_start_ += traffic_of(self_) - traffic;
  kept_.insert_or_assign(std::string(memory.name), kept_memory{memory.kind, memory.offset, memory.content});
}

void healer::restore(const region& memory) {
  std::vector<region> saved = store_.own().regions();
  std::erase_if(saved, [&](const region& each) { return each.name != memory.name; });
  const bool was_block = !saved.empty() && saved[0].kind == region::sharing::block;
  if (!saved.empty() && !was_block && saved[0].content.size() != memory.content.size()) {
    // The other ranks must not wait for this one.
    if (memory.kind == region::sharing::block) control_->revoke();
    fail(error_class::size, "{:?} has {} bytes, but {} in the checkpoint", memory.name, memory.content.size(),
         saved[0].content.size());
  }
  if (memory.kind == region::sharing::block) return restore_block(*control_, saved, memory);
  if (was_block) fail(error_class::arg, "{:?} is a block of a global array in the checkpoint", memory.name);
  if (!saved.empty()) std::ranges::copy(saved[0].content, memory.content.data());
}

void healer::checkpoint() {
  require_attempt();
  has_communicated_ = traffic_of(self_) != traffic_at_start_;
  // Before the checkpoint is labelled or written, since a job can resume from drafts alone.
  deliver_output();
  capture(regions_to_save());
  std::uint32_t claims = repeats_last_checkpoint() ? made_no_progress : claim{};
  const std::optional<error> failure = write_file(number_ + 1);
  if (!failure) claims |= has_stored;
  if (!move_request_.has_arrived()) claims |= may_stay;

  const std::uint32_t holding = commit(number_ + 1, claims);
  report_checkpoint((holding & made_no_progress) == 0);
  const bool is_stored = (holding & has_stored) != 0;
  if (files_ && is_stored) {
    store_.note_stored(stored_ = number_);
    files_->commit(number_);
  }
  if ((holding & may_stay) == 0) await_rollback({.is_to_move = true});
  if (!is_stored) {
    files_->discard(number_);
    throw failure.value_or(error(error_class::io, "another rank cannot write its checkpoint"));
  }
}

void healer::capture(const std::vector<region>& regions) {
  open_files_->write_through_all();
  // From here to the commit no rank writes, so all see one size of a file. And a rank that has ended the body
  // instead is noticed before any other waits for it.
  vote(takes_checkpoint);
  store_.draft().capture(regions, open_files_->note_positions());
}

/// Checkpointed work is never done again, so its output must have left this host, which may be lost.
void healer::deliver_output() {
  buffers_.flush();
  self_.await_output_delivery();
}

std::vector<region> healer::regions_to_save() const {
  // What the attempt has not named yet, it may name later.
  std::vector<region> all = number_ > 0 ? store_.own().regions() : std::vector<region>();
  std::erase_if(all, [&](const region& each) { return kept_.contains(each.name); });
  for (const auto& [name, memory] : kept_) all.push_back({name, memory.kind, memory.offset, memory.content});
  std::ranges::stable_sort(all, {}, &region::name);
  return all;
}

std::optional<error> healer::write_file(std::uint64_t number) try {
  if (files_) files_->write({number, attempt_}, options_.command, store_.draft());
  return std::nullopt;
} catch (const error& problem) {
  // Another rank, which does not know the cause, may be the one that ends the job.
  fmt::print(stderr, "troupe: {}\n", problem.what());
  return problem;
}

/// Many bodies take a checkpoint right after they have resumed, and some keep a clock or a count in it. That
/// is no progress.
bool healer::repeats_last_checkpoint() {
  if (count_.failures == 0 || number_ == 0) return false;
  if (count_.crashes > 0 && !has_checkpointed_ && !has_communicated_) return true;
  return std::ranges::equal(store_.draft().bytes(), store_.own().bytes());
}

void healer::report_checkpoint(bool is_progress) {
  using enum protocol::checkpoint_taken::progress;
  const bool is_doubtful = !std::exchange(has_checkpointed_, true) && count_.crashes > 0;
  const bool is_news = is_progress && count_.failures > 0;
  if (is_news) count_ = {.failures = is_doubtful ? count_.failures : 0};
  // Every rank tells of progress, so that the next one to die has done so.
  if (options_.is_supervised && (is_news || rank() == 0))
    self_.tell(protocol::checkpoint_taken{number_, !is_news ? none : is_doubtful ? doubtful : sure});
}

std::uint32_t healer::commit(std::uint64_t number, std::uint32_t claims) {
  store_.exchange_drafts({number, attempt_, stored_, rank(), size()});
  const std::uint32_t holding = vote(claims | takes_checkpoint);
  store_.commit();
  number_ = number;
  return holding;
}

/// Fails unless all ranks commit a checkpoint, or all have finished.
std::uint32_t healer::vote(std::uint32_t claims) {
  agreement poll(*control_, claims);
  self_.run(poll);
  // Ranks that have given up may have finalized before their vote was counted.
  const bool has_any_given_up = end_of_healing_.has_arrived() && !has_left_;
  if (!poll.is_clean() && !has_any_given_up) {
    end_ = error(error_class::proc_failed, "a rank has ended, and this world cannot be healed");
  } else if (!poll.is_clean() || (poll.flag() & (takes_checkpoint | has_finished)) == 0) {
    end_ = error(error_class::other, "another rank has given up, or has not taken the same checkpoints");
  }
  if (end_) throw error(*end_);
  return poll.flag();
}

void healer::require_attempt() const {
  self_.progress().read_mail();
  if (end_) throw error(*end_);
  if (control_->is_revoked()) fail(error_class::other, "another rank has given up");
}

// -- The end of an attempt ----------------------------------------------------------------------------------

void healer::finish() {
  require_attempt();
  deliver_output();
  vote(has_finished);
  leave(ending::finished);
  if (!files_) return;
  // If a rank dies before it is ready, the checkpoints stay whole for another run.
  files_->uncommit_all();
  vote(has_finished);
  files_->remove_all();
  lock_.release();
}

void healer::abandon() {
  if (has_left_) return;
  leave(ending::abandoned);
  control_->revoke();
  if (end_) return;
  // For the ranks that are voting already.
  auto poll = std::make_unique<agreement>(*control_, 0);
  poll->start();
  self_.abandon(std::move(poll));
}

void healer::leave(ending how) {
  has_left_ = true;
  if (options_.is_supervised) {
    self_.tell(protocol::leaves_body{how});
    end_of_healing_.wait();
  }
  store_.release();
}

void healer::go_back() {
  if (!options_.is_supervised)
    fail(error_class::other, "only the first world of mpiexec can go back to a checkpoint");
  self_.await_output_delivery();
  await_rollback({.is_to_move = false});
}

void healer::await_rollback(protocol::go_back order) {
  self_.tell(order);
  for (;;) self_.progress().wait_until([] { return false; });
}

}  // namespace troupe::healing
