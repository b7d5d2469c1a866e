#include "tools/join/wire_up.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "os/host.hpp"
#include "os/io/local_socket.hpp"
#include "os/io/stream.hpp"
#include "os/system_error.hpp"
#include "protocol/wire/codec.hpp"

namespace troupe::join {
namespace {

const std::string token_key = "troupe-token", card_key = "troupe-card", refusal_key = "troupe-refusal";

std::string invitation_key(std::uint64_t host) { return fmt::format("troupe-{:016x}", host); }

/// Tasks share a node supervisor only if it can see their sockets and their pids. So containers that hide
/// those count as hosts, whatever they are called.
std::uint64_t host_identity() {
  std::string facts = os::host_name() + os::read_proc("/proc/sys/kernel/random/boot_id");
  std::error_code hidden;
  for (const char* space : {"/proc/self/ns/net", "/proc/self/ns/pid"})
    facts += std::filesystem::read_symlink(space, hidden);
  return std::hash<std::string>{}(facts);
}

task_card card_of(pid_t task, pmi_client& launcher, const auth::key_pair& keys) {
  task_card card{os::host_name(), host_identity(), launcher.appnum(), {}, keys.public_key()};
  if (launcher.rank() != 0 && card.appnum == 0) return card;
  std::ifstream line(fmt::format("/proc/{}/cmdline", task));
  for (std::string word; std::getline(line, word, '\0');) card.arguments.push_back(word);
  if (card.arguments.empty()) card.arguments = {"program"};
  return card;
}

/// The version comes first and as text, so that any other version can read it.
template <class Message>
void put_message(pmi_client& launcher, const std::string& key, const Message& message) {
  launcher.put(key, TROUPE_VERSION "\n" + protocol::encode(message).bytes);
}

template <class Message>
Message get_message(pmi_client& launcher, std::int32_t owner, const std::string& key) {
  const std::string bytes = launcher.get(owner, key);
  const std::string version = bytes.substr(0, bytes.find('\n'));
  if (version != TROUPE_VERSION)
    throw std::runtime_error(fmt::format("rank {} uses Troupe {}, but rank {} uses {}", launcher.rank(),
                                         TROUPE_VERSION, owner, version.substr(0, 20)));
  return protocol::decode<Message>(std::string_view(bytes).substr(version.size() + 1));
}

/// The first task of a host to ask gets the socket.
void claim_host(role& own, std::uint64_t token, std::uint64_t host) try {
  own.host_socket = fmt::format("troupe-join-{:016x}-{:016x}", token, host);
  own.listener = os::listen_locally(own.host_socket);
} catch (const std::system_error& failure) {
  if (failure.code() != std::errc::address_in_use) throw;
}

direct_job invite_hosts(pmi_client& launcher, const task_card& first) {
  if (launcher.size() > protocol::max_world_size)
    throw std::runtime_error(fmt::format("a world can have at most {} ranks", protocol::max_world_size));
  std::vector<task_card> tasks{first};
  for (std::int32_t rank = 1; rank < launcher.size(); ++rank)
    tasks.push_back(get_message<task_card>(launcher, rank, card_key));
  direct_job job = describe_job(tasks);
  const supervisor::job_request& request = job.request;
  // Hosts are numbered in the order of their lowest ranks.
  protocol::host_index host = 0;
  for (std::int32_t rank = 0; rank < launcher.size(); ++rank) {
    if (request.direct->host_of_rank[rank] != host) continue;
    put_message(launcher, invitation_key(job.host_identities[host]),
                host_invitation{request.settings, rank,
                                auth::encrypt_to_key(request.agents.secret, tasks[rank].public_key),
                                request.direct->port.contact, host,
                                *request.first_world.programs[0].hosts[host].slots});
    ++host;
  }
  return job;
}

}  // namespace

role wire_up(pmi_client& launcher, pid_t task) {
  role own{.rank = launcher.rank()};
  const auth::key_pair keys;
  const task_card card = card_of(task, launcher, keys);
  if (own.rank == 0) {
    const std::uint64_t token = os::random_number();
    claim_host(own, token, card.host_identity);
    put_message(launcher, token_key, token);
  } else {
    put_message(launcher, card_key, card);
  }
  launcher.fence();

  if (own.rank == 0) {
    std::string cause;
    try {
      own.job = invite_hosts(launcher, card);
    } catch (const std::exception& failure) {
      cause = os::explain(failure);
    }
    put_message(launcher, refusal_key, cause);
  } else {
    claim_host(own, get_message<std::uint64_t>(launcher, 0, token_key), card.host_identity);
  }
  launcher.fence();

  if (const auto cause = get_message<std::string>(launcher, 0, refusal_key); !cause.empty())
    throw job_refused(cause);
  own.invitation = get_message<host_invitation>(launcher, 0, invitation_key(card.host_identity));
  if (own.rank == own.invitation.lowest_rank) own.secret = keys.decrypt(own.invitation.encrypted_secret);
  return own;
}

}  // namespace troupe::join
