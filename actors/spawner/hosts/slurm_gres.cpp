// Which GPUs a Slurm job has on each host. No variable says so.
#include <fmt/core.h>

#include <algorithm>

#include "actors/spawner/hosts/slurm_job.hpp"
#include "os/host.hpp"
#include "os/io/stream.hpp"
#include "os/process/process.hpp"
#include "os/text.hpp"

namespace troupe::spawner {
namespace {

/// "gpu:a100:2(IDX:0,3),nic(CNT:1)" gives "gpu:a100:2,nic:1".
std::string as_request(std::string_view listed) {
  std::string request;
  for (std::size_t open = 0; (open = listed.find('(')) != std::string_view::npos;) {
    const std::size_t close = std::min(listed.find(')', open), listed.size() - 1);
    request += listed.substr(0, open);
    if (const auto remark = listed.substr(open, close - open); remark.starts_with("(CNT:"))
      request += remark.substr(remark.find(':'));
    listed.remove_prefix(close + 1);
  }
  return request.append(listed);
}

bool counts_gpus_by_job_or_task(std::string_view entry) {
  const auto name = entry.substr(0, std::min(entry.find('='), entry.find("_HET_GROUP_")));
  if (name == "SLURM_TRES_PER_TASK") return entry.find("gres") != std::string_view::npos;
  return name == "SLURM_GPUS" || name == "SLURM_GPUS_PER_TASK" || name == "SLURM_NTASKS_PER_GPU";
}

std::string ask_scontrol(const std::string& job_id) {
  os::pipe output = os::open_pipe();
  const os::descriptor null = os::open_null();
  const os::process scontrol =
      os::process::start({.file = "scontrol",
                          .arguments = {"scontrol", "--details", "show", "job", job_id},
                          .environment = os::environment(),
                          .streams = {null.get(), output.writer.get(), output.writer.get()}});
  output.writer = {};
  std::string text = os::read_all(output.reader.get());
  if (scontrol.reap().number() == 0) return text;
  throw std::runtime_error("scontrol cannot tell which GPUs the job has: " +
                           os::join(os::split(text.substr(0, 200), "\n"), "; "));
}

}  // namespace

gres_by_host parse_slurm_gres(std::string_view details, const std::vector<std::string>& job_ids) {
  gres_by_host found;
  bool is_own_job = false;
  for (const std::string& line : os::split(details, "\n")) {
    const auto words = os::split(line);
    const auto value_in = [](const std::string& word) { return word.substr(word.find('=') + 1); };
    if (line.starts_with("JobId=")) is_own_job = std::ranges::count(job_ids, value_in(words[0])) > 0;
    if (!is_own_job || words.empty() || !words[0].starts_with("Nodes=") || !words.back().starts_with("GRES="))
      continue;
    for (const host_entry& host : parse_slurm_hosts(value_in(words[0]), ""))
      found.try_emplace(host.name, as_request(value_in(words.back())));
  }
  return found;
}

gres_by_host slurm_gres() {
  const auto environment = os::environment();
  if (std::ranges::none_of(environment, counts_gpus_by_job_or_task)) return {};
  std::vector<std::string> job_ids;
  for (const auto& [group, hosts] : slurm_components()) {
    const std::string name = group ? fmt::format("SLURM_JOB_ID_HET_GROUP_{}", *group) : "SLURM_JOB_ID";
    job_ids.push_back(os::variable(name.c_str()).value_or(""));
  }
  // The first of a heterogeneous job's ids stands for all.
  return job_ids.empty() ? gres_by_host{} : parse_slurm_gres(ask_scontrol(job_ids[0]), job_ids);
}

}  // namespace troupe::spawner
