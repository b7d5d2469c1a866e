// Actors' names. Each name has a *home*: the first live rank from the name's hash on. Each process's registry
// tells the home of the names that were given there, and subscribes to those that are used there.
//
// When a home is lost, all registries choose the same next rank, and send it their claims and subscriptions
// again. So a restart costs no broadcast, and no replica has to be kept up to date.
#include <fmt/core.h>
#include <caf/send.hpp>
#include <troupe/actors/spawn.hpp>

#include "native/remote/function_registry.hpp"
#include "native/remote/proxy.hpp"
#include "native/runtime/actor_runtime.hpp"
#include "os/text.hpp"

namespace troupe::native {
namespace {

using claim_atom = caf::atom_constant<caf::atom("claim")>;

/// What `named` returns. It forwards messages to the actor that has the name, and queues them while there is
/// none.
class alias final : public caf::monitorable_actor {
public:
  /// With this many queued, requests fail. Other messages are still queued, as in a mailbox, since their
  /// senders could not be told.
  static constexpr std::size_t most_queued = 65536;

  alias(caf::actor_config& config, std::string name, tree_publisher& tree)
      : monitorable_actor(config), name_(std::move(name)), tree_(tree) {}

  using monitorable_actor::enqueue;
  void enqueue(caf::mailbox_element_ptr mail, caf::execution_unit* /*context*/) override {
    std::unique_lock held(mutex_);
    if (has_holder() && !is_forwarding_) {
      const caf::actor holder = holder_;
      held.unlock();
      holder->enqueue(std::move(mail), nullptr);
    } else if (queue_.size() < most_queued || !mail->mid.is_request() || has_holder()) {
      queue_.push_back(std::move(mail));
      if (queue_.size() > 1 || has_holder()) return;
      held.unlock();
      update_delay();
    } else {
      held.unlock();
      const std::string cause =
          fmt::format("no actor is named '{}', and {} messages wait for one", name_, most_queued);
      fail_request(mail->sender, mail->mid, receiver_down(cause));
    }
  }

  /// Called only by the `name_registry`.
  void point_to(const caf::actor& holder) {
    std::unique_lock held(mutex_);
    const caf::actor former = std::exchange(holder_, holder);
    is_forwarding_ = true;
    while (has_holder() && !queue_.empty()) {
      caf::mailbox_element_ptr mail = std::move(queue_.front());
      queue_.pop_front();
      held.unlock();
      holder->enqueue(std::move(mail), nullptr);
      held.lock();
    }
    is_forwarding_ = false;
    held.unlock();
    update_delay();
  }

  /// Warns of queued messages. Requests do not count, since their senders have gone on without a response.
  void tell_of_undelivered() {
    const std::lock_guard held(mutex_);
    const auto count =
        std::ranges::count_if(queue_, [](const auto& mail) { return !mail->mid.is_request(); });
    if (count == 0) return;
    fmt::print(stderr,
               "troupe: the actor system has ended with {} message{} still waiting for an actor named '{}'\n",
               count, count == 1 ? "" : "s", os::printable(name_));
  }

private:
  [[nodiscard]] bool has_holder() const { return holder_ && !holder_->getf(is_terminated_flag); }

  /// Tells `troupe why` whether messages wait. Publishing may take the rank's lock, so `mutex_` is not held.
  void update_delay() {
    const std::lock_guard in_order(delay_mutex_);
    std::unique_lock held(mutex_);
    const bool are_waiting = !queue_.empty();
    held.unlock();
    if (!are_waiting) {
      tree_.hide_delay(std::exchange(delay_, 0));
    } else if (delay_ == 0) {
      delay_ = tree_.show_delay({.what = inspection::actor_delay::kind::unknown_name, .subject = name_},
                                std::chrono::steady_clock::now());
    }
  }

  std::string name_;
  tree_publisher& tree_;
  std::mutex delay_mutex_;
  tree_publisher::delay_id delay_ = 0;
  std::mutex mutex_;
  caf::actor holder_;
  std::deque<caf::mailbox_element_ptr> queue_;
  /// Set while the queue is being forwarded, so that new messages do not overtake it.
  bool is_forwarding_ = false;
};

class name_registry final : public service_actor {
public:
  using service_actor::service_actor;

  caf::behavior make_behavior() override {
    set_down_handler([this](caf::down_msg& notice) { on_down(notice.source); });
    return {[this](caf::put_atom, const std::string& name, const caf::actor& holder) { give(name, holder); },
            [this](caf::get_atom, const std::string& name) { return alias_of(name); },
            [this](caf::close_atom) {
              for (const auto& [name, about] : entries_) {
                if (about.handle) caf::actor_cast<alias*>(about.handle)->tell_of_undelivered();
              }
            },
            // Between registries: to a name's home, and back.
            [this](claim_atom, const std::string& name, const caf::actor& holder) { on_claim(name, holder); },
            [this](caf::subscribe_atom, const std::string& name) { on_subscribe(name); },
            [this](caf::update_atom, const std::string& name, const caf::actor& holder) {
              caf::actor_cast<alias*>(entries_[name].handle)->point_to(holder);
            }};
  }

private:
  struct entry {
    // Used where the name is given or looked up.
    caf::actor home, handle;
    std::vector<caf::actor> given_to;
    // Used on the name's home.
    std::vector<caf::actor> holders, subscribers;
  };

  /// Monitors the actor, so that the name's entry is updated when it ends.
  void watch_for(const caf::actor& actor, const std::string& name) {
    const auto [names, is_new] = watched_.try_emplace(actor.address());
    if (is_new) monitor(actor);
    names->second.insert(name);
  }

  const caf::actor& home_of(const std::string& name) {
    caf::actor& home = entries_[name].home;
    if (home) return home;
    const process_id process = runtime_.ranks.next_alive(stable_hash(name)).value_or(runtime_.port.self());
    home = runtime_.router.handle_of({process, name_registry_id});
    watch_for(home, name);
    return home;
  }

  void give(const std::string& name, const caf::actor& holder) {
    entries_[name].given_to.push_back(holder);
    runtime_.tree.show_name(name, true);
    watch_for(holder, name);
    send(home_of(name), claim_atom::value, name, holder);
  }

  caf::actor alias_of(const std::string& name) {
    caf::actor& handle = entries_[name].handle;
    if (handle) return handle;
    caf::actor_config config;
    handle = caf::make_actor<alias, caf::actor>(system().next_actor_id(), node(), &system(), config, name,
                                                runtime_.tree);
    send(home_of(name), caf::subscribe_atom::value, name);
    return handle;
  }

  void on_claim(const std::string& name, const caf::actor& holder) {
    if (!holder) return;
    entry& about = entries_[name];
    std::erase(about.holders, holder);
    about.holders.push_back(holder);
    watch_for(holder, name);
    announce(name, about);
  }

  void on_subscribe(const std::string& name) {
    const auto subscriber = caf::actor_cast<caf::actor>(current_sender());
    entry& about = entries_[name];
    about.subscribers.push_back(subscriber);
    watch_for(subscriber, name);
    if (!about.holders.empty()) send(subscriber, caf::update_atom::value, name, about.holders.back());
  }

  void announce(const std::string& name, const entry& about) {
    for (const caf::actor& subscriber : about.subscribers)
      send(subscriber, caf::update_atom::value, name, about.holders.back());
  }

  void on_down(const caf::actor_addr& source) {
    const auto names = watched_.extract(source);
    if (!names) return;
    const auto is_source = [&](const caf::actor& actor) { return actor == source; };
    for (const std::string& name : names.mapped()) {
      entry& about = entries_[name];
      if (std::erase_if(about.given_to, is_source) > 0)
        runtime_.tree.show_name(name, !about.given_to.empty());
      std::erase_if(about.subscribers, is_source);
      if (std::erase_if(about.holders, is_source) > 0 && !about.holders.empty()) announce(name, about);
      if (about.home == source) move_home(name, about);
      if (!about.handle && about.given_to.empty() && about.holders.empty() && about.subscribers.empty())
        forget(name);
    }
  }

  void move_home(const std::string& name, entry& about) {
    about.home = nullptr;
    for (const caf::actor& holder : about.given_to) send(home_of(name), claim_atom::value, name, holder);
    if (about.handle) send(home_of(name), caf::subscribe_atom::value, name);
  }

  void forget(const std::string& name) {
    const caf::actor home = entries_.extract(name).mapped().home;
    if (home) watched_.at(home.address()).erase(name);
  }

  std::unordered_map<std::string, entry> entries_;
  std::unordered_map<caf::actor_addr, std::set<std::string>> watched_;
};

}  // namespace

caf::actor start_name_registry(actor_runtime& runtime) {
  return start_service<name_registry>(runtime, name_registry_id);
}

}  // namespace troupe::native

namespace troupe {

caf::actor detail::named(const std::string& name) {
  native::actor_runtime& runtime = native::actor_runtime::get();
  caf::actor handle;
  runtime.ask(
      runtime.name_registry, [&](caf::actor& answer) { handle = std::move(answer); }, caf::get_atom::value,
      name);
  return handle;
}

void detail::give_name(const std::string& name, const caf::actor& holder) {
  if (!holder || dynamic_cast<native::alias*>(caf::actor_cast<caf::abstract_actor*>(holder)) != nullptr)
    throw std::invalid_argument("the name '" + name + "' can only be given to an actor");
  caf::anon_send(native::actor_runtime::get().name_registry, caf::put_atom::value, name, holder);
}

}  // namespace troupe
