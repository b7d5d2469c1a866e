// The files that `mpiexec --journal` writes, and `troupe` reads.
#include <fmt/core.h>

#include "inspection/journal/journal_file.hpp"
#include "os/io/stream.hpp"
#include "tests/fuzz/target.hpp"

namespace troupe::fuzz::journals {
namespace {

using namespace inspection;

/// Readers use these as indexes without checking them.
void require_consistent(const job_history& past) {
  past.for_each_process([&](label /*who*/, const process_history& history) {
    require(history.host < past.hosts.size(), "a process is on a known host");
    require(!history.stand_in.is_process() || past.find(history.stand_in) != nullptr, "a stand-in is known");
    require(!history.place || past.find(label{1, *history.place}) != nullptr,
            "a place is in the first world");
  });
}

/// As this release would have written it.
std::string rewritten(std::string_view content) {
  const os::descriptor file = os::file_holding(content);
  std::string entries;
  const stored_journal read = read_journal(fmt::format("/proc/self/fd/{}", file.get()),
                                           [&](const entry& one) { entries += stored_form(one) + '\n'; });
  require_consistent(read.past);
  return stored_form(read.past.job) + '\n' + entries;
}

void check(std::string_view input) {
  std::string copy;
  try {
    copy = rewritten(input);
  } catch (const std::runtime_error& refusal) {
    return require_one_short_line(refusal);
  }
  require(std::ranges::count(rewritten(copy), '\n') == std::ranges::count(copy, '\n'),
          "what was read can be written and read again");
}

inputs seeds() {
  const subject host{{}, "node1"}, world{{1}}, first{{1, 0}, "node1", 41}, second{{1, 1}, "node1", 42};
  const std::vector<entry> opening{
      {1, 0, host, entry_kind::host_added{}},
      {2, 0.1, world, entry_kind::world_started{{{{"./a b", "-v"}, 2}}, {{"node1", 2}}, 0}}};
  const std::vector<entry> sequels{
      {3, 0.2, first, entry_kind::initialized{}},
      {3, 0.2, first, entry_kind::finalizing{}},
      {3, 0.2, first, entry_kind::finished{3}},
      {3, 0.2, first, entry_kind::failed{137, "was killed"}},
      {3, 0.2, first, entry_kind::terminated{}},
      {3, 0.2, first, entry_kind::crashed{{"solve", "main"}}},
      {3, 0.2, first, entry_kind::aborted{1, "no input"}},
      {3, 0.2, first, entry_kind::kill_ordered{"troupe kill"}},
      {3, 0.2, first, entry_kind::revoked{2}},
      {3, 0.2, first, entry_kind::restarted{"pool", 1, "an exception"}},
      {3, 0.2, first, entry_kind::gave_up{"service", "too many restarts"}},
      {3, 0.2, second, entry_kind::replaced{0}},
      {3, 0.2, host, entry_kind::host_lost{"silence"}},
      {3, 0.2, world, entry_kind::world_ended{}},
      {3, 0.2, {{2}}, entry_kind::world_started{{{{"child"}, 1}}, {{"node1", 1}}, 1}},
      {3, 0.2, {}, entry_kind::shrunk{2, 1}},
      {3, 0.2, {}, entry_kind::diagnosed{{"rank 0 waits for rank 1"}}},
      {3, 0.2, {}, entry_kind::stopping{"a signal"}},
      {3, 0.2, {}, entry_kind::job_ended{0}},
      {3, 0.2, {}, entry_kind::unfamiliar{"later", "of a later release"}}};
  std::string start = stored_form(journal_header{40, "1.0", "node1", 1.7e9}) + '\n';
  for (const entry& one : opening) start += stored_form(one) + '\n';
  inputs all;
  for (const entry& one : sequels) all.push_back(start + stored_form(one) + '\n');
  // Too long for a fuzzer to come upon.
  all.push_back(start + "{\"a\":" + std::string(200'000, '[') + std::string(200'000, ']') + ",\"b\":1}\n");
  return all;
}

const enrolment enrolled("journals", {check, seeds});

}  // namespace
}  // namespace troupe::fuzz::journals
