#include "failover/state_log.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "protocol/wire/codec.hpp"

namespace troupe::failover {
namespace {

struct record_header {
  std::uint64_t size, sequence;
  std::uint64_t checksum;  ///< seeded with the sequence number
};

/// A snapshot and the records after it.
struct chain {
  std::uint64_t last_sequence = 0;
  log_record state;
};

// A half is written over from its start, so what follows its last record may be torn, or an older record.
chain read_chain(std::string_view rest) {
  chain found;
  for (record_header header{}; rest.size() >= sizeof header; rest.remove_prefix(header.size)) {
    std::memcpy(&header, rest.data(), sizeof header);
    rest.remove_prefix(sizeof header);
    if (header.size > rest.size() ||
        (found.last_sequence > 0 && header.sequence != found.last_sequence + 1) ||
        header.checksum != XXH3_64bits_withSeed(rest.data(), header.size, header.sequence))
      break;
    found.state.add(protocol::decode<log_record>(rest.substr(0, header.size)));
    found.last_sequence = header.sequence;
  }
  return found;
}

}  // namespace

void state_log::start() {
  if (!files_.create(epoch_ = 1)) throw std::runtime_error("another job is using the directory");
}

std::optional<state_log::recovered> state_log::recover(epoch_number latest) {
  for (epoch_number epoch = latest; epoch > 0; --epoch) {
    chain first = read_chain(files_.read(epoch, 0)), second = read_chain(files_.read(epoch, 1));
    chain& later = first.last_sequence > second.last_sequence ? first : second;
    if (later.last_sequence > 0) return recovered{epoch, std::move(later.state)};
  }
  return std::nullopt;
}

verdict state_log::take_over(const candidacy& own) {
  using enum verdict::kind;
  if (files_.has_job_ended()) return {dismissed};
  const epoch_number latest = files_.latest_epoch();
  // First without a seal, so that a host which is no member cannot unseat the supervisor that said so.
  const auto glimpse = recover(latest);
  if (!glimpse) return {waits, latest};
  const bool may_lead = own.may_lead && latest == own.epoch;
  if (glimpse->state.dismissed.contains(own.host) ||
      (may_lead && !glimpse->state.sessions.contains(own.host))) {
    // A record that was written after its log's seal may not count.
    const epoch_number now_latest = files_.latest_epoch();
    return {glimpse->epoch == now_latest ? dismissed : waits, now_latest};
  }
  if (!may_lead) return {waits, latest};
  if (!files_.create(epoch_ = latest + 1)) return {waits, epoch_};

  for (epoch_number earlier = latest; earlier > 0; --earlier) files_.seal(earlier);
  auto found = recover(latest);
  if (!found) return {waits, epoch_};
  state_ = std::move(found->state);
  write_snapshot();
  if (files_.is_sealed()) return {waits, epoch_ + 1};
  // Only now is it sure that the last record counts.
  files_.carry_out(state_.writes);
  // The last supervisor may have dismissed this host just before the seal.
  if (files_.has_job_ended() || !state_.sessions.contains(own.host)) return {dismissed};
  for (epoch_number earlier = latest; earlier > 0; --earlier) files_.discard(earlier);
  return {leads, epoch_};
}

bool state_log::commit(log_record record) {
  const bool is_full = sequence_ == 0 || size_ > 4 * snapshot_size_ + room_;
  if (!is_full) append(record);
  state_.add(std::move(record));
  if (is_full) write_snapshot();
  if (files_.is_sealed()) return false;
  if (!state_.writes.empty()) files_.carry_out(state_.writes);
  return true;
}

void state_log::write_snapshot() {
  half_ = 1 - half_;
  size_ = 0;
  append(state_);
  snapshot_size_ = size_;
}

void state_log::append(const log_record& record) {
  std::string bytes = protocol::encode(record).bytes;
  ++sequence_;
  const record_header header{bytes.size(), sequence_,
                             XXH3_64bits_withSeed(bytes.data(), bytes.size(), sequence_)};
  bytes.insert(0, reinterpret_cast<const char*>(&header), sizeof header);
  files_.write(half_, size_, bytes);
  size_ += bytes.size();
}

}  // namespace troupe::failover
