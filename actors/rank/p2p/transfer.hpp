// What a send and a receive have in common.
#pragma once

#include "actors/rank/rank_actor.hpp"

namespace troupe {

/// The other end of a transfer, and the envelope of its message.
struct address {
  int position;  ///< or `proc_null`, or for a receive `any_source`
  int tag;
  context_id context;

  /// As a user's call gives it.
  static address of_rank(const communicator& comm, int rank, int tag) {
    return {comm.position_of(rank), tag, comm.context()};
  }
};

class transfer : public request, protected failure_listener {
public:
  /// Ends it with that error, without the peer's help. The buffer is free once it has completed,
  /// which is at once unless the peer is in the middle of a copy.
  virtual void abort(error_class cause) = 0;

  [[nodiscard]] std::string explain() const override {
    return result_.error == error_class::proc_failed ? comm_->describe_failures() : request::explain();
  }

  [[nodiscard]] int partner() const { return other_.position; }

  [[nodiscard]] const communicator& comm() const { return *comm_; }

  /// For a pending transfer with another host, which needs this rank's attention until it ends.
  void need_progress() {
    if (!std::exchange(needs_progress_, true)) owner().progress().demand().add();
  }

protected:
  transfer(communicator& comm, const address& other, const buffer& data)
      : comm_(&comm), type_(data.type), data_(data), other_(other) {}

  [[nodiscard]] rank_actor& owner() const { return comm_->owner(); }

  void on_revoked(context_id context) final {
    if (context == comm_->context()) abort(error_class::revoked);
  }

  void end_need_for_progress() {
    if (needs_progress_) [[unlikely]] {
      needs_progress_ = false;
      owner().progress().demand().remove();
    }
  }

  ref<communicator> comm_;
  ref<const datatype> type_;
  buffer data_;
  address other_;

private:
  bool needs_progress_ = false;
};

}  // namespace troupe
