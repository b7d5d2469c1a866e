#include "actors/rank/p2p/partitioned.hpp"

namespace troupe {
namespace {

void check_partition(int partition, std::size_t count) {
  if (partition < 0 || static_cast<std::size_t>(partition) >= count) {
    fail(error_class::arg, "partition is {}, but the request has {} partitions", partition, count);
  }
}

/// For the bytes, where the pair's own address is for the headers.
address data_address(const address& pair) {
  return {pair.position, pair.tag, derive_context(pair.context, 0)};
}

}  // namespace

address partitioned_address(const address& plain, std::uint64_t ordinal) {
  // Derived from the collective side, which no communicator is.
  return {plain.position, plain.tag, derive_context(collective_side(plain.context), ordinal)};
}

partitioned_send::run_in_flight::run_in_flight(communicator& comm, const address& to, partition_header where,
                                               const buffer& data)
    : header(where),
      header_send(comm, to, raw_bytes(&header, sizeof header)),
      data_send(comm, data_address(to), data) {}

void partitioned_send::on_start() {
  is_ready_.assign(is_ready_.size(), false);
  unready_ = is_ready_.size();
  comm_->owner().faults().listen(*this);
  if (unready_ == 0) send(0, 0);
  run();
}

void partitioned_send::mark_ready(int first, int last) {
  if (first > last) return;
  check_partition(first, is_ready_.size());
  check_partition(last, is_ready_.size());
  for (int partition = first; partition <= last; ++partition) {
    if (is_ready_[partition]) fail(error_class::request, "partition {} is ready already", partition);
  }
  std::fill(is_ready_.begin() + first, is_ready_.begin() + last + 1, true);
  unready_ -= last + 1 - first;
  if (!is_pending()) return;
  const std::int64_t items = whole_.count / std::ssize(is_ready_);
  send(first * items, (last + 1 - first) * items);
  run();
}

void partitioned_send::send(std::int64_t first_item, std::int64_t items) {
  const buffer data = whole_.items(first_item, items);
  run_in_flight& added = in_flight_.emplace_back(
      *comm_, to_, partition_header{whole_.items(0, first_item).size(), data.size(), unready_ == 0}, data);
  for (send_operation* each : {&added.header_send, &added.data_send}) {
    each->notify(*this);
    each->start();
  }
}

void partitioned_send::on_complete(request& send) {
  if (!result_.failed()) result_.error = send.result().error;
  comm_->owner().progress().schedule(*this);
}

bool partitioned_send::run() {
  unschedule();
  while (!in_flight_.empty() && !in_flight_.front().header_send.is_pending() &&
         !in_flight_.front().data_send.is_pending())
    in_flight_.pop_front();
  if (unready_ > 0 && to_.position != proc_null && comm_->peer_at(to_.position).has_ended())
    result_.error = error_class::proc_failed;
  if (unready_ > 0 && comm_->is_revoked()) result_.error = error_class::revoked;
  if (in_flight_.empty() && (unready_ == 0 || result_.failed())) {
    stop_listening();
    complete();
  }
  return true;
}

std::string partitioned_send::explain() const {
  return result_.error == error_class::proc_failed ? comm_->describe_failures() : request::explain();
}

partitioned_receive::partitioned_receive(communicator& comm, const address& from, const buffer& whole,
                                         int partitions)
    : comm_(&comm),
      from_(from),
      type_(whole.type),
      whole_(whole),
      missing_(partitions),
      header_receive_(comm, from, raw_bytes(&header_, sizeof header_)) {
  header_receive_.notify(*this);
}

partitioned_receive::run_in_flight::run_in_flight(communicator& comm, const address& from,
                                                  const buffer& whole, std::size_t offset, std::size_t size)
    : offset(offset),
      staging(whole.is_dense() ? 0 : static_cast<std::int64_t>(size), predefined(basic_type::byte_)),
      receive(comm, data_address(from),
              whole.is_dense() ? raw_bytes(displaced(whole.data(), offset), size) : staging.view()) {}

void partitioned_receive::on_start() {
  std::ranges::fill(missing_, missing_.empty() ? 0 : whole_.size() / missing_.size());
  header_ = {.is_last = 1};  // The null process sends none.
  awaits_header_ = true;
  await_header();
}

void partitioned_receive::await_header() {
  header_receive_.start();
  if (header_receive_.is_pending() &&
      node_of(comm_->peer_at(from_.position).id()) != node_of(comm_->owner().id()))
    header_receive_.need_progress();
}

bool partitioned_receive::run() {
  while (awaits_header_ && !header_receive_.is_pending()) take_header();
  for (; !in_flight_.empty() && !in_flight_.front().receive.is_pending(); in_flight_.pop_front())
    take(in_flight_.front());
  unschedule();
  if (!awaits_header_ && in_flight_.empty()) complete();
  return true;
}

void partitioned_receive::take_header() {
  const outcome& found = header_receive_.result();
  result_.source = found.source;
  result_.tag = found.tag;
  note_error(found.error);
  awaits_header_ = !found.failed() && header_.is_last == 0;
  if (found.failed()) return;

  const std::size_t offset = std::min<std::size_t>(header_.offset, whole_.size());
  receive_operation& receive = in_flight_
                                   .emplace_back(*comm_, from_, whole_, offset,
                                                 std::min<std::size_t>(header_.size, whole_.size() - offset))
                                   .receive;
  receive.notify(*this);
  receive.start();
  if (awaits_header_) await_header();
}

void partitioned_receive::take(const run_in_flight& arrived) {
  const outcome& found = arrived.receive.result();
  note_error(found.error);
  if (found.bytes == 0 || (found.failed() && found.error != error_class::truncate)) return;
  if (!whole_.is_dense()) whole_.unpack(arrived.offset, {arrived.staging.view().base, found.bytes});
  result_.bytes += found.bytes;

  const std::size_t each = whole_.size() / missing_.size(), end = arrived.offset + found.bytes;
  for (std::size_t partition = arrived.offset / each; partition * each < end; ++partition)
    missing_[partition] -= std::min(end, (partition + 1) * each) - std::max(arrived.offset, partition * each);
}

void partitioned_receive::note_error(error_class error) {
  if (!result_.failed() || error == error_class::proc_failed || error == error_class::revoked)
    result_.error = error;
}

bool partitioned_receive::has_arrived(int partition) const {
  check_partition(partition, missing_.size());
  return !is_pending() || missing_[partition] == 0;
}

std::string partitioned_receive::explain() const {
  return result_.error == error_class::proc_failed ? comm_->describe_failures() : request::explain();
}

}  // namespace troupe
