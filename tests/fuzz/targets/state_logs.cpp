// The log of a detached job's supervisor, as the next one finds it. An input is the content of a half, and,
// since a checksum would keep a fuzzer out of that, also a list of records to commit.
#include "failover/state_log.hpp"
#include "protocol/wire/codec.hpp"
#include "tests/fuzz/target.hpp"

namespace troupe::fuzz::state_logs {
namespace {

using failover::epoch_number;
using failover::log_record;

struct files_in_memory final : failover::log_files {
  epoch_number latest_epoch() override { return latest; }
  bool create(epoch_number epoch) override { return std::exchange(latest, epoch) < epoch; }
  void seal(epoch_number /*epoch*/) override {}
  bool is_sealed() override { return false; }
  void write(int half, std::uint64_t offset, std::string_view bytes) override {
    halves[{latest, half}].replace(offset, bytes.size(), bytes);
  }
  std::string read(epoch_number epoch, int half) override { return halves[{epoch, half}]; }
  void discard(epoch_number /*epoch*/) override {}
  void carry_out(const std::vector<failover::file_write>& /*writes*/) override {}
  bool has_job_ended() override { return false; }

  epoch_number latest = 0;
  std::map<std::pair<epoch_number, int>, std::string> halves;
};

std::optional<std::string> state_after_takeover(files_in_memory& files) {
  failover::state_log next(files);
  next.take_over({.host = 0, .epoch = 1, .may_lead = true});
  return next.epoch() == 2 ? std::optional(protocol::encode(next.state()).bytes) : std::nullopt;
}

std::string commit_all(files_in_memory& files, const std::vector<log_record>& records) {
  failover::state_log log(files, 64);
  log.start();
  for (const log_record& each : records) log.commit(each);
  return protocol::encode(log.state()).bytes;
}

void check(std::string_view input) try {
  files_in_memory found;
  found.halves[{found.latest = 1, 0}] = input;
  state_after_takeover(found);

  files_in_memory written;
  const std::string committed = commit_all(written, protocol::decode<std::vector<log_record>>(input));
  require(state_after_takeover(written).value_or(committed) == committed, "all that was committed is read");
} catch (const protocol::malformed& refusal) {
  require_one_short_line(refusal);
}

inputs seeds() {
  const log_record record{.sections = {{failover::section::all_else, "state"}},
                          .sessions = {{0, {}}, {1, {}}}};
  const std::vector records{record, log_record{.dismissed = {1}}, record};
  files_in_memory files;
  commit_all(files, records);
  return {files.halves[{1, 0}], protocol::encode(records).bytes};
}

const enrolment enrolled("state_logs", {check, seeds});

}  // namespace
}  // namespace troupe::fuzz::state_logs
