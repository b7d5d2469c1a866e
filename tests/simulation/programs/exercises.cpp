#include "tests/simulation/programs/exercises.hpp"

#include <algorithm>
#include <numeric>

#include "actors/collective/agreement/agreement.hpp"
#include "actors/collective/algorithms/algorithms.hpp"
#include "actors/collective/constructors/context_ids.hpp"
#include "actors/rank/p2p/exchange_operation.hpp"

namespace troupe::simulation {
namespace {

/// Enough for the algorithms that long data gets.
constexpr int long_count = 9000;

/// A random collective with its input and expected result. Each member has a block of numbers for each other,
/// and all can compute what they are.
class collective_case {
public:
  collective_case(const communicator& comm, random_source& plan)
      : size_(comm.size()),
        own_(comm.rank()),
        root_(plan.below(size_)),
        count_(plan.one_in(200) ? long_count : 1 + static_cast<int>(plan.up_to(plan.one_in(8) ? 600 : 30))),
        salt_(plan.next() ^ static_cast<std::uint64_t>(comm.context())),
        kind_(static_cast<kind>(plan.below(names.size()))) {
    prepare();
    output_.resize(expected_.size());
    if (kind_ == broadcast && own_ == root_) output_ = expected_;
  }

  [[nodiscard]] const char* name() const { return names[kind_]; }
  [[nodiscard]] bool is_right() const { return output_ == expected_; }

  [[nodiscard]] routine run(const team& all) const {
    const reduction& sum = predefined(basic_op::sum);
    const buffer in = view_of(input_), out = view_of(output_);
    const blocks ins = blocks::in_a_row(in.items(0, count_)), outs = blocks::in_a_row(out.items(0, count_));
    switch (kind_) {
      case barrier: return algorithm::barrier(all);
      case broadcast: return algorithm::broadcast(all, out, root_);
      case gather: return algorithm::gather(all, in, outs, root_, true);
      case scatter: return algorithm::scatter(all, ins, out, root_, true);
      case allgather: return algorithm::allgather(all, in, outs);
      case alltoall: return algorithm::alltoall(all, ins, outs);
      case reduce: return algorithm::reduce(all, in, out, sum, root_);
      case allreduce: return algorithm::allreduce(all, in, out, sum);
      case reduce_scatter: return algorithm::reduce_scatter_whole(all, in, ins, out, sum);
      default: return algorithm::scan(all, in, out, sum);
    }
  }

  [[nodiscard]] words block(int from, int to) const { return words_from(salt_ + from * size_ + to, count_); }

private:
  // clang-format off
  enum kind { barrier, broadcast, gather, scatter, allgather, alltoall, reduce, allreduce, reduce_scatter, scan };
  static constexpr std::array names{"barrier", "broadcast", "gather", "scatter", "allgather", "alltoall",
                                    "reduce", "allreduce", "reduce_scatter", "scan"};
  // clang-format on

  void prepare() {
    const bool is_personal = kind_ == scatter || kind_ == alltoall || kind_ == reduce_scatter;
    for (int to = 0; to < (is_personal ? size_ : 1); ++to) append(input_, block(own_, to));
    const int slot = is_personal ? own_ : 0;
    if (kind_ == barrier || ((kind_ == gather || kind_ == reduce) && own_ != root_)) return;
    if (kind_ == broadcast || kind_ == scatter) return append(expected_, block(root_, slot));
    for (int from = 0; from < (kind_ == scan ? own_ + 1 : size_); ++from) {
      const words part = block(from, slot);
      if (kind_ < reduce || from == 0) {
        append(expected_, part);
      } else {
        std::ranges::transform(expected_, part, expected_.begin(), std::plus());
      }
    }
  }
  static void append(words& whole, const words& part) { whole.insert(whole.end(), part.begin(), part.end()); }

  int size_, own_, root_, count_;
  std::uint64_t salt_;
  kind kind_;
  words input_, output_, expected_;
};

bool is_among(std::span<const process_id> some, process_id id) { return std::ranges::count(some, id) > 0; }

/// Runs the agreement, and has the invariant checker compare the members' decisions.
void run_and_compare(rank& self, communicator& comm, agreement& vote) {
  const context_id key = child_context(comm.context(), context_kind::agreement, comm.agreements_begun());
  comm.owner().run(vote);
  self.shared.checker.compare(
      self, derive_context(key, comm.local().first),
      fmt::format("flag {:x} {}", vote.flag(), vote.is_clean() ? "and success" : "and PROC_FAILED"));
}

}  // namespace

words words_from(std::uint64_t seed, int count) {
  words values(count);
  std::iota(values.begin(), values.end(), static_cast<std::uint32_t>(scramble(seed)));
  return values;
}

buffer view_of(std::span<const std::uint32_t> values) {
  return {reinterpret_cast<std::byte*>(const_cast<std::uint32_t*>(values.data())), std::ssize(values),
          &predefined(basic_type::uint32_t_)};
}

void fault_catcher::operator()(const char* call, const std::function<void()>& body) try {
  self_.begin(call, &comm_);
  body();
  self_.step();
} catch (const error& problem) {
  has_failed_ = true;
  const auto is_dead = std::bind_front(&invariant_checker::is_dead, &self_.shared.checker);
  const bool is_fault = problem.kind() == error_class::proc_failed || problem.kind() == error_class::revoked;
  self_.require(
      is_fault && (is_revoked_by_plan_ || std::ranges::any_of(comm_.everyone()->members(), is_dead)),
      std::string("a call fails only for a revocation or a death, but ") + problem.what());
}

bool is_success(rank& self, const communicator& comm, error_class outcome) {
  if (outcome == error_class::success) return true;
  const bool has_cause = (outcome == error_class::revoked && comm.is_revoked()) ||
                         (outcome == error_class::proc_failed && !comm.failures().empty());
  self.require(has_cause, "an operation fails only for a revocation or a death, and says which (rule 11)");
  return false;
}

// Two may be in flight at once, as nonblocking ones are.
bool try_collective(rank& self, communicator& comm, random_source& plan) {
  std::deque<collective_case> cases;
  std::deque<collective> operations;
  for (int count = plan.one_in(4) ? 2 : 1; count > 0; --count) {
    const collective_case& next = cases.emplace_back(comm, plan);
    self.begin(next.name(), &comm);
    comm.owner().progress().read_mail();
    operations.emplace_back(comm, [&next](const team& all) { return next.run(all); }).start();
  }
  bool all_went_well = true;
  for (std::size_t index = cases.size(); index-- > 0;) {
    comm.owner().wait(operations[index]);
    const error_class outcome = operations[index].result().error;
    if (outcome == error_class::success)
      self.require(cases[index].is_right(), "a collective that succeeds has the right data (rule 1)");
    all_went_well &= is_success(self, comm, outcome);
  }
  return all_went_well;
}

bool try_messages(rank& self, communicator& comm, random_source& plan) {
  const collective_case data(comm, plan);
  const int size = comm.size(), own = comm.rank(), shift = plan.below(size), tag = plan.below(1 << 30);
  const int to = (own + shift) % size, from = (own + size - shift) % size;
  const words out = data.block(own, to);
  words in(out.size());
  self.begin("sendrecv", &comm);
  comm.owner().progress().read_mail();
  exchange_operation both(comm, address::of_rank(comm, to, tag), view_of(out),
                          address::of_rank(comm, plan.one_in(2) ? any_source : from, tag), view_of(in));
  if (comm.owner().run(both) != error_class::success) {
    self.require(comm.is_revoked() || !comm.failures().empty(), "a message fails only for a fault (rule 3)");
    return false;
  }
  self.require(in == data.block(from, own), "a receive that succeeds has the right data (rule 1)");
  return true;
}

// Each member clears the bit of its position, so the flag tells who has contributed.
bool checked_agreement(rank& self, communicator& comm, bool yes) {
  constexpr std::uint32_t yes_bit = 1U << 31;
  self.begin("agree", &comm);
  comm.owner().progress().read_mail();
  if (self.time.random.below(4) > 0) comm.acknowledge(SIZE_MAX);
  const std::size_t acknowledged = comm.acknowledged();
  agreement vote(comm, ~(1U << comm.position()) & ~(yes ? 0 : yes_bit));
  run_and_compare(self, comm, vote);
  bool all_came = true;
  for (int position = comm.remote().first; position < comm.remote().first + comm.remote().size; ++position) {
    if ((vote.flag() & (1U << position)) == 0) continue;
    all_came = false;
    const process_id absent = (*comm.everyone())[position];
    self.require(is_among(comm.failures(), absent), "only failed members are left out of the flag (rule 12)");
    self.require(!vote.is_clean() || is_among(std::span(comm.failures()).first(acknowledged), absent),
                 "an agreement reports an absence that not all had acknowledged (rule 12)");
  }
  self.require(!all_came || comm.is_inter() || vote.is_clean(), "an agreement of all succeeds (rule 12)");
  return (vote.flag() & yes_bit) != 0;
}

ref<communicator> checked_shrink(rank& self, communicator& comm) {
  self.begin("shrink", &comm);
  comm.owner().progress().read_mail();
  const std::vector<process_id> known_on_entry = comm.failures();
  agreement vote(comm, ~0U);
  run_and_compare(self, comm, vote);
  ref<communicator> smaller = vote.survivors();
  const std::vector<process_id> members =
      smaller ? smaller->everyone()->members() : std::vector<process_id>{};
  self.shared.checker.compare(
      self, child_context(comm.context(), context_kind::shrink, comm.agreements_begun()), describe(members));
  if (!smaller) return smaller;
  std::vector<process_id> expected = comm.everyone()->members();
  std::erase_if(expected, [&](process_id id) {
    return is_among(known_on_entry, id) || (self.shared.checker.is_dead(id) && !is_among(members, id));
  });
  self.require(members == expected,
               "a shrink keeps the living in order, and none known to be dead (rule 13)");
  return smaller;
}

}  // namespace troupe::simulation
