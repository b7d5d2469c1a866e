// What other launchers say: the replies of a PMI server, scontrol's report, and the keys in a host's output.
#include <fmt/core.h>
#include <sys/socket.h>

#include "actors/spawner/hosts/slurm_job.hpp"
#include "actors/spawner/launch/secret_delivery.hpp"
#include "os/io/stream.hpp"
#include "os/system_error.hpp"
#include "os/text.hpp"
#include "protocol/auth/secret.hpp"
#include "tests/fuzz/target.hpp"
#include "tools/join/pmi_client.hpp"

namespace troupe::fuzz::launchers {
namespace {

/// Each line is a packet, so that it is read as the answer to one request.
void check_pmi(std::string_view input) {
  constexpr std::size_t most_replies = 32;
  std::array<int, 2> ends{};
  os::checked(::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), "cannot make sockets");
  const os::descriptor task(ends[0]), server(ends[1]);
  std::vector<std::string> replies = os::split(input, "\n");
  replies.resize(std::min(replies.size(), most_replies));
  for (const std::string& reply : replies) os::write_all(server.get(), reply + '\n');
  ::shutdown(server.get(), SHUT_WR);
  for (const auto& [name, value] : {std::pair("PMI_FD", task.get()), {"PMI_SIZE", 2}, {"PMI_RANK", 0}})
    ::setenv(name, std::to_string(value).c_str(), 1);
  try {
    const auto client = join::connect_by_pmi();
    require(client->appnum() >= 0, "a program's number is not negative");
    client->put("key", "secret");
    client->fence();
    require(client->get(1, "key").size() <= input.size(), "a value comes from the replies");
    client->finalize();
  } catch (const std::runtime_error& refusal) {
    require(std::string_view(refusal.what()).size() < 1024, "a refusal is short");
  }
}

inputs pmi_seeds() {
  return {
      "cmd=response_to_init rc=0\ncmd=maxes vallen_max=10\ncmd=my_kvsname kvsname=job\ncmd=appnum appnum=-1\n"
      "cmd=put_result rc=0\ncmd=put_result\ncmd=barrier_out\ncmd=get_result value=6162+\n"
      "cmd=get_result value=63\ncmd=finalize_ack\n"};
}

void check_gres(std::string_view input) try {
  for (const auto& [host, request] : spawner::parse_slurm_gres(input, {"7"})) {
    require(os::is_word(host, "-._:@%"), "a host's name means nothing to srun");
    require(request.size() <= input.size() && request.find_first_of(" \n") == request.npos,
            "a request is one word");
  }
} catch (const std::invalid_argument& refusal) {
  require_one_short_line(refusal);
}

inputs gres_seeds() {
  return {
      "JobId=7 JobName=a\n   Nodes=n[1-2] CPU_IDs=0 Mem=0 GRES=gpu:a100:2(IDX:0,3),nic(CNT:1)\nJobId=8\n"};
}

void check_keys(std::string_view input) {
  static const std::string secret = auth::make_secret();
  const protocol::invited_hosts hosts{{"n1", 1}, {"n2", 2}};
  spawner::secret_delivery delivery(secret);
  delivery.encrypt({.hosts = hosts});
  std::string output(input);
  delivery.read_keys(output, hosts);
  const std::size_t first = std::min(input.find(protocol::key_announcement), input.size());
  require(output.starts_with(input.substr(0, first)), "output before an announcement is kept");
  require(first < input.size() || output == input, "output without an announcement is kept");
}

inputs key_seeds() {
  return {fmt::format("hello\n{} 1 {}\r\nrest", protocol::key_announcement, auth::key_pair().public_key())};
}

const enrolment pmi("pmi_replies", {check_pmi, pmi_seeds});
const enrolment gres("slurm_gres", {check_gres, gres_seeds});
const enrolment keys("announced_keys", {check_keys, key_seeds});

}  // namespace
}  // namespace troupe::fuzz::launchers
