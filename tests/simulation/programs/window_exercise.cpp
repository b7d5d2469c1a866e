// A window from its creation to its freeing, with epochs of one kind between (fault rules 22 and 23).
#include "rma/window.hpp"
#include "tests/simulation/programs/exercises.hpp"

namespace troupe::simulation {
namespace {

using rma::access;

/// Each member's part has a counter, and then a block that its left neighbour fills.
class window_exercise {
public:
  window_exercise(rank& self, communicator& comm, random_source& plan)
      : self_(self), comm_(comm), plan_(plan.next()) {}

  bool run() {
    call_("win_create", [&] { create(); });
    if (window_) {
      const auto epochs =
          std::array{&window_exercise::use_fences, &window_exercise::use_pscw,
                     &window_exercise::count_under_locks, &window_exercise::count_atomically}[plan_.below(4)];
      (this->*epochs)();
      call_("win_free", [&] { window_->close(); });
      window_.reset();
    }
    const words left_as = own_memory_;
    self_.compute(self_.time.random.up_to(1ms));
    comm_.owner().progress().poll();
    self_.require(own_memory_ == left_as, "nobody writes to a window that has been freed (rule 23)");
    return !call_.has_failed();
  }

private:
  void create() {
    if (plan_.one_in(2)) own_memory_.resize(1 + count_);
    window_ = std::make_unique<rma::window>(
        comm_,
        rma::specification{.kind = own_memory_.empty() ? rma::flavour::allocated : rma::flavour::created,
                           .base = reinterpret_cast<std::byte*>(own_memory_.data()),
                           .size = (1 + count_) * word_size,
                           .unit = word_size});
  }

  void use_fences() {
    words fetched(count_);
    const buffer into = view_of(fetched);
    const rma::target_buffer there = block_at(right_);
    call_("win_fence", [&] { window_->fences().fence(false); });
    if (call_.has_failed()) return;
    put_block();
    call_("win_fence", [&] { window_->fences().fence(false); });
    if (call_.has_failed()) return;
    check_own_block();
    call_("get", [&] { window_->perform(access::get(there, into)); });
    call_("win_fence", [&] { window_->fences().fence(true); });
    self_.require(call_.has_failed() || fetched == own_block_,
                  "a get that succeeds has the right data (rule 1)");
  }

  void use_pscw() {
    const auto only = [&](int member) { return make_ref<group>(std::vector{(*comm_.everyone())[member]}); };
    call_("win_post", [&] { window_->pscw().post(*only(left_)); });
    call_("win_start", [&] { window_->pscw().start(*only(right_)); });
    put_block();
    call_("win_complete", [&] { window_->pscw().complete(); });
    call_("win_wait", [&] {
      window_->pscw().wait();
      check_own_block();
    });
  }

  void count_under_locks() {
    take_tickets([&](int target, std::uint32_t& ticket) {
      const buffer value = view_of({&ticket, 1});
      const rma::target_buffer counter = counter_at(target);
      std::uint32_t next = 0;
      const buffer next_value = view_of({&next, 1});
      call_("win_lock", [&] { window_->passive().lock(target, rma::lock_kind::exclusive, false); });
      call_("get", [&] { window_->perform(access::get(counter, value)); });
      call_("win_flush", [&] { window_->passive().flush(target, false); });
      next = ticket + 1;
      revoke_by_plan();
      call_("put", [&] { window_->perform(access::put(next_value, counter)); });
      call_("win_unlock", [&] { window_->passive().unlock(target); });
    });
  }

  void count_atomically() {
    take_tickets([&](int target, std::uint32_t& ticket) {
      const std::uint32_t one = 1;
      const buffer operand = view_of({&one, 1}), value = view_of({&ticket, 1});
      const rma::target_buffer counter = counter_at(target);
      call_("win_lock_all", [&] { window_->passive().lock_all(false); });
      call_("fetch_and_op", [&] {
        window_->perform(access::accumulate(operand, &value, counter, predefined(basic_op::sum)));
      });
      revoke_by_plan();
      call_("win_unlock_all", [&] { window_->passive().unlock_all(); });
    });
  }

  /// No two epochs that succeed may get the same value of a counter. Half of them go for the same one.
  void take_tickets(const std::function<void(int target, std::uint32_t& ticket)>& take) {
    const rma::window_members& members = window_->members();
    const int popular = plan_.below(size_);
    for (int turn = plan_.between(1, 3); turn > 0 && !call_.has_failed(); --turn) {
      const int target = self_.time.random.one_in(2) ? popular : self_.time.random.below(size_);
      std::uint32_t ticket = 0;
      take(target, ticket);
      if (call_.has_failed())
        return self_.require(members.is_revoked() || members.is_gone(target),
                             "survivors can still access each other (rule 22)");
      self_.shared.checker.compare(
          self_, derive_context(members.comm().context(), scramble(target) + ticket),
          fmt::format("ticket {} of rank {} in turn {} of {}", ticket, target, turn, self_.name));
    }
  }

  void put_block() {
    revoke_by_plan();
    call_("put", [&] { window_->perform(access::put(view_of(own_block_), block_at(right_))); });
  }
  void check_own_block() const {
    const auto* const first = reinterpret_cast<const std::uint32_t*>(window_->members().own().base) + 1;
    self_.require(std::ranges::equal(std::span(first, count_), words_from(salt_ + left_, count_)),
                  "an epoch that succeeds has the right data (rule 1)");
  }
  void revoke_by_plan() const {
    if (revoker_ == comm_.rank()) window_->members().comm().revoke();
  }

  [[nodiscard]] static rma::target_buffer counter_at(int target) {
    return {target, 0, 1, &predefined(basic_type::uint32_t_)};
  }
  [[nodiscard]] rma::target_buffer block_at(int target) const {
    return {target, 1, count_, &predefined(basic_type::uint32_t_)};
  }

  static constexpr std::int64_t word_size = sizeof(std::uint32_t);

  rank& self_;
  communicator& comm_;
  random_source plan_;
  const int size_ = comm_.size(), shift_ = plan_.below(size_);
  const int left_ = (comm_.rank() + size_ - shift_) % size_, right_ = (comm_.rank() + shift_) % size_;
  const int count_ = 1 + static_cast<int>(plan_.up_to(plan_.one_in(8) ? 20000 : 300));
  const std::uint64_t salt_ = plan_.next();
  const std::optional<int> revoker_ = plan_.one_in(8) ? std::optional(plan_.below(size_)) : std::nullopt;
  const words own_block_ = words_from(salt_ + comm_.rank(), count_);
  /// Empty if MPI allocates it.
  words own_memory_;
  fault_catcher call_{self_, comm_, revoker_.has_value()};
  std::unique_ptr<rma::window> window_;
};

}  // namespace

bool try_window(rank& self, communicator& comm, random_source& plan) {
  return window_exercise(self, comm, plan).run();
}

}  // namespace troupe::simulation
