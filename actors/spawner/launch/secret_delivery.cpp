#include "actors/spawner/launch/secret_delivery.hpp"

#include <algorithm>

#include "os/text.hpp"
#include "protocol/auth/secret.hpp"
#include "protocol/wire/link.hpp"

namespace troupe::spawner {
namespace {

constexpr std::size_t most_waiting_callers = 4;

}  // namespace

protocol::encrypted_bootstrap secret_delivery::encrypt(const protocol::node_bootstrap& bootstrap) {
  for (const auto& [name, host] : bootstrap.hosts) hosts_.try_emplace(host);
  return {bootstrap.launcher, bootstrap.hosts, auth::token_of(secret_),
          auth::encrypt_with_secret(protocol::encode(bootstrap).bytes, secret_)};
}

void secret_delivery::read_keys(std::string& output, const protocol::invited_hosts& hosts) {
  for (std::size_t start = 0;
       (start = output.find(protocol::key_announcement, start)) != std::string::npos;) {
    const std::size_t end = output.find('\n', start);
    if (end == std::string::npos) return;
    const auto words = os::split(output.substr(start, end - start), " \r");
    output.erase(start, end + 1 - start);
    const auto host = words.size() == 3 ? os::to_number(words[1], 0, INT32_MAX) : std::nullopt;
    if (!host || std::ranges::count(hosts, *host, &protocol::invited_hosts::value_type::second) == 0)
      continue;
    const auto found = hosts_.find(*host);
    if (found == hosts_.end() || !found->second.encrypted_secret.empty()) continue;
    try {
      found->second.encrypted_secret = auth::encrypt_to_key(secret_, words[2]);
      answer(found->second);
    } catch (const std::runtime_error&) {
      hosts_.erase(found);  // Its call then fails, and so does its start.
    }
  }
}

void secret_delivery::on_request(protocol::host_index host, os::keyed_socket caller) {
  const auto found = hosts_.find(host);
  if (found == hosts_.end()) return;
  auto& callers = found->second.callers;
  if (callers.size() == most_waiting_callers) callers.pop_front();
  callers.push_back(std::move(caller));
  if (!found->second.encrypted_secret.empty()) answer(found->second);
}

void secret_delivery::answer(recipient& host) {
  for (os::keyed_socket& caller : std::exchange(host.callers, {})) {
    // A new socket has room for it.
    protocol::link link(std::move(caller));
    link.queue({host.encrypted_secret});
    link.flush();
  }
}

}  // namespace troupe::spawner
