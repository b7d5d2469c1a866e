#include "failover/replicated_state.hpp"

#include <algorithm>

namespace troupe::failover {

void log_record::add(log_record later) {
  for (auto& [name, bytes] : later.sections) sections[name] = std::move(bytes);
  for (auto& [host, change] : later.sessions) {
    session& known = sessions.try_emplace(host, session{.confirmed = change.confirmed}).first->second;
    known.consumed = change.consumed;
    std::ranges::move(change.outbox, std::back_inserter(known.outbox));
    for (; known.confirmed < change.confirmed && !known.outbox.empty(); ++known.confirmed)
      known.outbox.pop_front();
  }
  for (const host_index host : later.dismissed) sessions.erase(host);
  dismissed.merge(later.dismissed);
  for (const auto& [file, size] : later.file_sizes) file_sizes[file] = size;
  writes = std::move(later.writes);
}

}  // namespace troupe::failover
