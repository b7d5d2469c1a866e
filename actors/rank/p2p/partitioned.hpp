// Partitioned sends and receives. Partitions leave as they become ready, as two messages for each run of
// them: a header that says where the bytes belong, and then the bytes. So the two sides need not know how
// the other has cut its buffer.
#pragma once

#include <list>
#include <optional>

#include "actors/rank/p2p/receive_operation.hpp"
#include "actors/rank/p2p/send_operation.hpp"

namespace troupe {

/// Partitioned operations pair up in the order of their creation, whatever the order of their starts,
/// so each pair has a context to itself. `ordinal` counts those with the same peer and tag.
address partitioned_address(const address& plain, std::uint64_t ordinal);

struct partition_header {
  std::uint64_t offset, size;
  /// Nonzero in the last one of a start.
  std::uint64_t is_last;
};

class partitioned_send final : public request,
                               private request::observer,
                               private failure_listener,
                               private task {
public:
  partitioned_send(communicator& comm, const address& to, const buffer& whole, int partitions)
      : comm_(&comm), to_(to), type_(whole.type), whole_(whole), is_ready_(partitions) {}

  void mark_ready(int first, int last);
  [[nodiscard]] std::string explain() const override;

private:
  struct run_in_flight {
    run_in_flight(communicator& comm, const address& to, partition_header where, const buffer& data);

    partition_header header;
    send_operation header_send, data_send;
  };

  void on_start() override;
  void on_complete(request& send) override;
  void on_down(process_id /*process*/) override { comm_->owner().progress().schedule(*this); }
  void on_revoked(context_id /*context*/) override { comm_->owner().progress().schedule(*this); }
  bool run() override;
  void send(std::int64_t first_item, std::int64_t items);

  ref<communicator> comm_;
  address to_;
  ref<const datatype> type_;
  buffer whole_;
  std::vector<bool> is_ready_;
  std::size_t unready_ = 0;
  std::list<run_in_flight> in_flight_;
};

class partitioned_receive final : public request, private request::observer, private task {
public:
  partitioned_receive(communicator& comm, const address& from, const buffer& whole, int partitions);

  [[nodiscard]] bool has_arrived(int partition) const;
  [[nodiscard]] std::string explain() const override;
  void describe_wait(wait_description& description) const override {
    description.add_receive(*comm_, from_.position, from_.tag);
  }

private:
  struct run_in_flight {
    run_in_flight(communicator& comm, const address& from, const buffer& whole, std::size_t offset,
                  std::size_t size);

    std::size_t offset;
    /// For a buffer with gaps, since a run may end inside one of its items.
    scratch staging;
    receive_operation receive;
  };

  void on_start() override;
  void on_complete(request& /*receive*/) override { comm_->owner().progress().schedule(*this); }
  bool run() override;
  [[nodiscard]] bool may_run_in_background() const override { return true; }
  void await_header();
  void take_header();
  void take(const run_in_flight& arrived);
  void note_error(error_class error);

  ref<communicator> comm_;
  address from_;
  ref<const datatype> type_;
  buffer whole_;
  /// The bytes that each partition still lacks.
  std::vector<std::size_t> missing_;
  partition_header header_{};
  receive_operation header_receive_;
  bool awaits_header_ = false;
  std::list<run_in_flight> in_flight_;
};

}  // namespace troupe
