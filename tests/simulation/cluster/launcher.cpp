#include "tests/simulation/failover/failover_drivers.hpp"

namespace troupe::simulation {
namespace {

class unused_storage final : public supervisor::checkpoint_storage {
  void log(std::string /*host*/, protocol::files_changing /*changes*/, action /*then*/) override { refuse(); }
  void commit(supervisor::checkpoint_record /*whole*/, action /*then*/) override { refuse(); }
  void drop_abandoned(protocol::attempt_number /*latest_attempt*/) override {}
  void drop_all() override { refuse(); }
  void begin_undo() override { refuse(); }
  void next_undo_step(std::function<void(std::optional<supervisor::undo_step>)> /*then*/) override {
    refuse();
  }
  static void refuse() { throw std::logic_error("only --heal has an undo log"); }
};

}  // namespace

launcher::launcher(cluster& all, std::string name, std::uint32_t place)
    : actor(all.time, std::move(name), place),
      all_(all),
      detector_(*this, all.plan.settings, [this](detector::finding news) { on_finding(news); }),
      other_jobs_(*this, all.plan.settings.job, all.plan.shared_site),
      dispatcher_(all.request, unused_loop_, detector_, other_jobs_, *this),
      coordinator_(new_coordinator()) {}

launcher::launcher(cluster& all)
    : launcher(all, prefix_of_job(all.plan.settings.job) + "job",
               all.plan.has_login_host ? auth::the_job : 0) {
  if (!all.plan.settings.is_detached()) return;
  log_writer& writer = all.writers.emplace_back(time, all.directory, place);
  writer.log.start();
  leader_ = std::make_unique<leader_driver>(*this, writer);
}

launcher::launcher(cluster& all, log_writer& writer)
    : launcher(all, fmt::format("job{}@{}", writer.log.epoch(), writer.place), writer.place) {
  epoch = writer.log.epoch();
  leader_ = std::make_unique<leader_driver>(*this, writer);
}

launcher::~launcher() = default;

void launcher::make_healer() {
  storage_ = all_.owner.make_storage ? all_.owner.make_storage(*this) : std::make_shared<unused_storage>();
  dispatcher_.heal_with(healer_.emplace(supervisor::healing_state{all_.request.heal, false, dispatcher_.job(),
                                                                  dispatcher_.hosts(), *storage_, *this}));
}

void launcher::start() {
  if (leader_ || all_.owner.has_healer) make_healer();
  dispatcher_.start();
}

void launcher::take_over(const failover::candidacy& own) {
  make_healer();
  leader_->take_over(own);
  tell_user("it has taken over");
  dispatcher_.take_over();
  review_soon();
}

void launcher::when_stored(action what) {
  leader_ ? leader_->core.commits().when_stored(std::move(what)) : what();
}

// Mail between the job supervisor and its coordinator keeps its order, but other events may come in between.
void launcher::post(action delivery) {
  mailboxes_.push_back(std::move(delivery));
  actor::after({}, [this] {
    action next = std::move(mailboxes_.front());
    mailboxes_.pop_front();
    next();
  });
}

spawner::spawn_coordinator launcher::new_coordinator() {
  return spawner::spawn_coordinator([this](spawner::from_coordinator message) {
    post([this, message = std::move(message)] { dispatcher_.dpm().receive(message); });
  });
}

void launcher::to_coordinator(spawner::to_coordinator message) {
  post([this, generation = generation_, message = std::move(message)] {
    if (generation == generation_ && generation % 2 == 0) coordinator_.receive(message);
  });
}

// The generation is odd from its failure until the job supervisor has heard of that.
void launcher::restart_coordinator() {
  if (generation_ % 2 != 0) return;
  ++generation_;
  post([this] {
    ++generation_;
    coordinator_ = new_coordinator();
    dispatcher_.dpm().on_coordinator_restarted();
  });
}

void launcher::ask_spawner(spawner::place_world order) {
  actor::after({}, [this, order = std::move(order)] {
    const auto answer = spawner::carry_out(order, [this](const auto& hosts) { start_hosts(hosts); });
    if (answer) std::visit([this](const auto& held) { dispatcher_.worlds().receive(held); }, *answer);
  });
}

bool launcher::take_over_launch(const spawner::world_request& request, const spawner::placement& where) {
  if (healer_) healer_->launch_first(request, where);
  return healer_.has_value();
}

void launcher::start_hosts(const std::vector<spawner::host_view>& hosts) {
  while (!is_shutting_down_ && all_.hosts.size() < hosts.size()) {
    host& fresh = all_.hosts.emplace_back(*this, all_.hosts.size());
    actor::after(time.random.up_to(all_.plan.delays.start_of_a_host), [this, &fresh] {
      if (is_shutting_down_) return fresh.lose_power();
      if (!fresh.is_alive())
        return dispatcher_.on_unstartable({fresh.place}, fresh.name + " does not answer");
      fresh.link();
    });
  }
}

// -- Links --------------------------------------------------------------------------------------------------

job_link& launcher::open_link(host& node) {
  return *(links_[node.place] = &all_links_.emplace_back(*this, node));
}

void launcher::close_link(host_index index) {
  const auto entry = links_.extract(index);
  if (entry && is_alive())
    entry.mapped()->down.signal([link = entry.mapped()] { link->node.on_link_closed(*link); });
}

void launcher::transmit(host_index index, protocol::to_node message) {
  ++effects_;
  leader_ ? leader_->core.send(index, std::move(message)) : send_now(index, std::move(message));
}

void launcher::send_now(host_index index, protocol::to_node message) {
  const auto found = links_.find(index);
  if (found == links_.end() || !is_alive()) return;
  found->second->down.send(std::move(message), [link = found->second](protocol::to_node arrived) {
    link->node.receive(*link, std::move(arrived));
  });
}

void launcher::receive(host_index index, protocol::to_job message) {
  if (leader_ && !(links_.contains(index) && leader_->core.receive(index, message))) return;
  if (dispatcher_.hosts()[index].loss) return receive_from_lost_host(index, std::move(message));
  dispatcher_.receive(index, std::move(message));
}

void launcher::receive_from_lost_host(host_index index, protocol::to_job message) {
  const auto state = [this] {
    return std::pair(protocol::encode(dispatcher_.saved_fields()).bytes, effects_);
  };
  const auto before = state();
  dispatcher_.receive(index, std::move(message));
  if (state() != before) all_.owner.on_broken_promise(*this, "what a lost host says has no effect (rule 21)");
}

void launcher::on_finding(const detector::finding& news) {
  dispatcher_.receive(news);
  if (leader_ && std::holds_alternative<detector::heartbeat_due>(news)) leader_->core.on_beat();
}

bool launcher::may_give_up_on(host_index index) { return !leader_ || leader_->core.may_give_up_on(index); }

void launcher::unlink(host_index index, bool /*has_acknowledged*/) {
  if (is_local(index)) all_.hosts[index].kill_everything();
  leader_ ? leader_->core.remove_host(index) : close_link(index);
  if (is_shutting_down_) review_soon();
}

void launcher::kill(bool silently) {
  if (!is_alive()) return;
  die();
  if (leader_) leader_->writer.kill();
  has_finished_ ? other_jobs_.close_all() : other_jobs_.reset_all(silently);
  for (job_link& link : all_links_) {
    host& node = link.node;
    const bool is_starting =
        leader_ ? !node.follower_
                : !dispatcher_.linked().contains(node.place) && !dispatcher_.hosts()[node.place].loss;
    if (is_starting) node.lose_power();
    if (silently && is_local(node.place)) node.lose_power();
    silently ? link.down.snap() : link.tell_node_of_end();
  }
}

// -- The user -----------------------------------------------------------------------------------------------

void launcher::tell_user(const std::string& line) {
  note("says: " + line);
  lines.push_back(line);
  // Some lines have times from the real clock, whose length must not change a run.
  if (leader_) leader_->core.commits().write(failover::job_file::errors, "\n");
}

void launcher::on_host_news(host_index index, supervisor::job_dispatcher::host_news news) {
  const auto* printed = std::get_if<protocol::output>(&news);
  if (printed == nullptr || !leader_) return;
  leader_->core.commits().write(failover::job_file::output, printed->text);
  dispatcher_.send(index, protocol::output_taken{printed->from, printed->text.size()});
}

void launcher::add_to_journal(inspection::entry_content what) {
  if (std::holds_alternative<inspection::entry_kind::restored>(what)) all_.owner.on_restored();
}

void launcher::record(const supervisor::event& news) {
  ++effects_;
  if (leader_) {
    const auto position = static_cast<std::uint32_t>(all_.events.size());
    all_.events.push_back(news);
    leader_->core.commits().write(failover::job_file::journal, protocol::encode(position).bytes);
  } else {
    all_.owner.on_event(news);
  }
  review_soon();
}

void launcher::review_soon() {
  if (dispatcher_.job().over()) actor::after({}, [this] { review(); });
}

void launcher::review() {
  if (!std::exchange(is_shutting_down_, true)) dispatcher_.job().broadcast(protocol::shutdown{});
  if (!dispatcher_.linked().empty() || std::exchange(is_finishing_, true)) return;
  const auto exit = [this] {
    has_finished_ = true;
    kill(false);
  };
  leader_ ? leader_->core.finish(dispatcher_.job().exit_status(), exit) : exit();
}

}  // namespace troupe::simulation
