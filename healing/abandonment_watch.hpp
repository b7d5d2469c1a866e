// Ends the waits of a body that another rank has given up. That rank revokes one communicator, and each of
// the others then revokes, locally, all that the body has made.
#pragma once

#include <algorithm>

#include "actors/rank/rank_actor.hpp"

namespace troupe::healing {

class abandonment_watch final : private failure_listener, private task {
public:
  /// It covers the communicators that are made from now on.
  abandonment_watch(rank_actor& self, context_id watched)
      : self_(self), watched_(watched), older_(self.faults().contexts()) {
    std::ranges::sort(older_);
    self_.faults().listen(*this);
  }

private:
  void on_down(process_id /*process*/) override {}
  void on_revoked(context_id context) override {
    if (context == watched_) self_.progress().schedule(*this);
  }
  bool run() override {
    for (const context_id context : self_.faults().contexts()) {
      if (!std::ranges::binary_search(older_, context)) self_.faults().on_revoked(context);
    }
    return true;
  }

  rank_actor& self_;
  context_id watched_;
  std::vector<context_id> older_;
};

}  // namespace troupe::healing
