// The supervisors of this process that have given up without the program's hearing of it. A monitor may come
// after the end of its actor, so they are judged only when the actor system ends.
#pragma once

#include <caf/attachable.hpp>
#include <caf/fwd.hpp>

#include <map>
#include <mutex>
#include <string>

namespace troupe::native {

class unheard_failures {
public:
  void add(caf::actor_id supervisor, std::string name);
  void on_heard(caf::actor_id supervisor);

  /// If there are any, says so, and makes an exit with status 0 one with status 1.
  void fail_exit();
  /// For a process that ends without `exit`.
  [[nodiscard]] int exit_status();

private:
  std::mutex mutex_;
  std::map<caf::actor_id, std::string> names_;
};

/// The library's own wait for the end of an actor, which tells the program nothing.
class silent_observer : public caf::attachable {};

}  // namespace troupe::native
