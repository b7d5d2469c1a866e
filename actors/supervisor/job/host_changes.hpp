// Adds hosts to a running job, and drains them. It owns no socket and no clock.
#pragma once

#include "actors/supervisor/job/checkpoints/job_healer.hpp"

namespace troupe::supervisor {

class host_changes {
public:
  /// Is given why the change was not made, or nothing once it is.
  using requester = std::function<void(const std::string& refusal)>;

  struct effects {
    /// The last of the hosts is new. Answered by `on_ready` or `on_gone`.
    virtual void start_added_host() = 0;
    /// Answered by `on_gone`.
    virtual void shut_down(protocol::host_index host) = 0;
    /// Whether mpiexec runs there, and cannot leave.
    [[nodiscard]] virtual bool holds_mpiexec(protocol::host_index host) const = 0;

  protected:
    ~effects() = default;
  };

  host_changes(std::vector<spawner::host_view>& hosts, job_membership& job, effects& out)
      : hosts_(hosts), job_(job), out_(out) {}

  void heal_with(job_healer& healer) { healer_ = &healer; }
  /// `entry` has the name as the job spells it.
  void add(const spawner::host_entry& entry, requester answer);
  void drain(const std::string& name, requester answer);

  void on_ready(protocol::host_index host) { answer(host, ""); }
  void on_gone(protocol::host_index host, const events::host_lost& how);
  /// Takes each drain as far as it can go now.
  void review();
  /// Of the host of that name that has not left the job.
  [[nodiscard]] std::optional<protocol::host_index> find(const std::string& name) const;
  /// Empty if hosts can be added and drained now.
  [[nodiscard]] std::string why_no_changes() const;
  [[nodiscard]] bool is_any_host_starting() const {
    return std::ranges::any_of(hosts_, &spawner::host_view::is_awaited);
  }

private:
  [[nodiscard]] bool is_in_use(protocol::host_index host) const;
  void refuse_drains(const std::string& cause);
  void answer(protocol::host_index host, const std::string& refusal);

  std::vector<spawner::host_view>& hosts_;
  job_membership& job_;
  effects& out_;
  job_healer* healer_ = nullptr;
  std::multimap<protocol::host_index, requester> requests_;
  std::set<protocol::host_index> shutting_down_;
};

}  // namespace troupe::supervisor
