// A member's part in an agreement (fault rules 12 to 14). The job supervisor decides, so neither a death nor
// a revocation ends it.
#pragma once

#include "actors/rank/local_rank.hpp"

namespace troupe {

class agreement final : public request, private subscriber {
public:
  /// Takes the communicator's next round. The outcome is always success: the rest is in the decision.
  agreement(communicator& comm, std::uint32_t flag)
      : comm_(&comm), round_(comm.begin_agreement()), flag_(flag) {}

  // Once it has completed:

  /// The AND of the flags, of the remote group on an intercommunicator.
  [[nodiscard]] std::uint32_t flag() const;
  /// Whether all who did not contribute had been acknowledged by all who did.
  [[nodiscard]] bool is_clean() const { return decision_.absent.empty() || decision_.acknowledged; }
  /// Makes the communicator of the survivors. Null if one side of an intercommunicator has none.
  [[nodiscard]] ref<communicator> survivors() const;

  [[nodiscard]] std::string explain() const override { return comm_->describe_failures(); }

private:
  void on_start() override;
  void on_mail(const protocol::to_rank& mail) override;

  ref<communicator> comm_;
  std::uint64_t round_;
  std::uint32_t flag_;
  protocol::decision decision_{};
};

}  // namespace troupe
