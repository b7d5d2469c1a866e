#include "failover/committer.hpp"

#include "protocol/wire/codec.hpp"

namespace troupe::failover {
namespace {

// Agreements and output are frequent, and leave most of the state alone.

bool changes_only_agreements(const protocol::to_job& message) {
  return std::holds_alternative<protocol::partial_agreement>(message) ||
         std::holds_alternative<protocol::output>(message);
}

bool follows_only_from_agreements(const protocol::to_node& message) {
  const auto* mail = std::get_if<protocol::to_processes>(&message);
  return std::holds_alternative<protocol::output_taken>(message) ||
         (mail != nullptr && std::holds_alternative<protocol::decision>(mail->message));
}

}  // namespace

committer::committer(effects& out, const log_record& earlier) : out_(out), file_sizes_(earlier.file_sizes) {
  for (const auto& [host, known] : earlier.sessions) {
    link_state& link = links_[host] = {known.consumed, known.consumed, known.confirmed};
    auto& backlog = link.backlog.emplace();
    for (const std::string& bytes : known.outbox)
      backlog.push_back(protocol::decode<protocol::to_node>(bytes));
  }
}

void committer::add_host(host_index host) {
  links_[host] = {};
  changed_links_.insert(host);
  note_change();
}

void committer::dismiss(host_index host) {
  next_.dismissed.insert(host);
  note_change();
}

std::vector<host_index> committer::hosts() const {
  std::vector<host_index> all;
  all.reserve(links_.size());
  for (const auto& [host, link] : links_) all.push_back(host);
  return all;
}

bool committer::has_resumed(host_index host) const {
  const auto found = links_.find(host);
  return found != links_.end() && !found->second.backlog;
}

bool committer::receive(host_index host, const protocol::to_job& message) {
  const auto found = links_.find(host);
  if (found == links_.end()) return false;
  link_state& link = found->second;
  if (const auto* answer = std::get_if<protocol::link_resumed>(&message))
    return resume(host, link, answer->received), false;
  if (const auto* beat = std::get_if<protocol::heartbeat>(&message)) {
    if (std::exchange(link.confirmed, beat->acknowledged) != beat->acknowledged) changed_links_.insert(host);
    return true;
  }
  ++link.consumed;
  changed_links_.insert(host);
  has_all_else_changed_ |= !changes_only_agreements(message);
  return true;
}

void committer::resume(host_index host, link_state& link, std::uint64_t received) {
  if (!link.backlog || received < link.confirmed || received - link.confirmed > link.backlog->size())
    throw protocol::malformed("its messages do not match the job's log");
  for (std::size_t index = received - link.confirmed; index < link.backlog->size(); ++index)
    out_.transmit(host, std::move((*link.backlog)[index]));
  link.backlog.reset();
}

void committer::send(host_index host, protocol::to_node message) {
  const auto found = links_.find(host);
  if (found == links_.end()) return;
  if (auto* echo = std::get_if<protocol::heartbeat>(&message)) {
    echo->acknowledged = found->second.stored_consumed;
    return out_.transmit(host, std::move(message));
  }
  has_all_else_changed_ |= !follows_only_from_agreements(message);
  changed_links_.insert(host);
  next_.messages.emplace_back(host, std::move(message));
  want_commit();
}

void committer::write(job_file file, std::string_view text) {
  unwritten_[file] += text;
  has_all_else_changed_ |= file == job_file::journal;
  want_commit();
}

void committer::when_stored(std::function<void()> action) {
  next_.actions.push_back(std::move(action));
  note_change();
}

void committer::note_change() {
  has_all_else_changed_ = true;
  want_commit();
}

void committer::on_beat() {
  if (!changed_links_.empty()) want_commit();
}

void committer::want_commit() {
  if (!std::exchange(is_wanted_, true) && !storing_) out_.ask_for_commit();
}

void committer::commit() {
  if (storing_ || !std::exchange(is_wanted_, false)) return;
  batch& waiting = storing_.emplace(std::exchange(next_, {}));
  log_record record{.dismissed = waiting.dismissed};
  record.sections[section::agreements] = out_.save(section::agreements);
  if (std::exchange(has_all_else_changed_, false))
    record.sections[section::all_else] = out_.save(section::all_else);
  for (const host_index host : std::exchange(changed_links_, {})) {
    const auto found = links_.find(host);
    if (found == links_.end()) continue;
    record.sessions[host] = {found->second.consumed, found->second.confirmed};
    waiting.consumed[host] = found->second.consumed;
  }
  for (const auto& [host, message] : waiting.messages) {
    if (record.sessions.contains(host))
      record.sessions[host].outbox.push_back(protocol::encode(message).bytes);
  }
  for (auto& [file, text] : std::exchange(unwritten_, {})) {
    const std::uint64_t offset = file_sizes_[file];
    record.file_sizes[file] = file_sizes_[file] = offset + text.size();
    record.writes.push_back({file, offset, std::move(text)});
  }
  out_.store(std::move(record));
}

void committer::on_stored() {
  batch stored = std::exchange(storing_, std::nullopt).value_or(batch{});
  if (is_wanted_) out_.ask_for_commit();
  for (const auto& [host, consumed] : stored.consumed) links_.at(host).stored_consumed = consumed;
  for (auto& [host, message] : stored.messages) {
    const auto found = links_.find(host);
    if (found == links_.end()) continue;
    found->second.backlog ? found->second.backlog->push_back(std::move(message))
                          : out_.transmit(host, std::move(message));
  }
  for (const host_index host : stored.dismissed) {
    out_.transmit(host, protocol::dismissed{});
    out_.close_link(host);
    links_.erase(host);
  }
  for (const auto& action : stored.actions) action();
}

}  // namespace troupe::failover
