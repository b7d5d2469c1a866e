// troupe host add and troupe host drain.
#include <algorithm>

#include "failover/job_directory.hpp"
#include "os/text.hpp"
#include "tools/troupe/commands.hpp"
#include "tools/troupe/control_client.hpp"
#include "tools/troupe/output.hpp"

namespace troupe::tool {
namespace {

/// A supervisor that ran on the host hands over after it has answered.
void await_other_supervisor(const job_address& job, const std::string& host) {
  for (const failover::job_directory directory(job.directory); !directory.status();) try {
      if (os::lower_case(fetch_snapshot(job, {}).past.job.host) != os::lower_case(host)) return;
    } catch (const job_gone&) {
      continue;
    }
}

}  // namespace

void run_host(const invocation& given) {
  std::vector<std::string> words = given.operands;
  // The job may come first, as it does in the other commands.
  if (words.size() == 3 && words[0] != "add" && words[0] != "drain")
    std::rotate(words.begin(), words.begin() + 1, words.end());
  if (words.size() == 3 && is_job_directory(words[1]) && !is_job_directory(words[2]))
    std::swap(words[1], words[2]);
  if (words.size() < 2 || (words[0] != "add" && words[0] != "drain"))
    throw std::invalid_argument(
        "give `troupe host add NAME[:SLOTS] [JOB]` or `troupe host drain NAME [JOB]`");
  const inspection::requests::change_host order{words[0] == "drain", words[1]};
  const job_address job = choose_job(words.size() == 3 ? words[2] : "");
  control_client client(job);
  client.send(order);
  const auto outcome = client.receive<inspection::outcome>(deadline::max());
  if (!outcome.refusal.empty()) throw std::runtime_error(outcome.refusal);
  const std::string name = order.name.substr(0, order.name.find(':'));
  if (order.drains && !job.directory.empty()) await_other_supervisor(job, name);
  const char* const done = order.drains ? "drained" : "added";
  if (given.json) return print_json({{done, name}});
  fmt::print("host {} is {}\n", os::printable(name), done);
}

}  // namespace troupe::tool
