#include "inspection/collect/rank_probe.hpp"

#include <fmt/core.h>
#include <sys/uio.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include "os/io/stream.hpp"
#include "os/memory/memory_file.hpp"
#include "os/process/threads.hpp"
#include "os/text.hpp"
#include "protocol/wire/codec.hpp"
#include "transport/host/status_board.hpp"

namespace troupe::inspection {
namespace {

void read_kernel_state(rank_state& found) {
  // The field numbers of proc(5), counted from after the name, which may hold any character.
  constexpr std::size_t state = 0, user_time = 11, system_time = 12, resident_pages = 21;
  const std::string text = os::read_proc(fmt::format("/proc/{}/stat", found.pid));
  const auto fields = os::split(std::string_view(text).substr(text.rfind(')') + 1));
  if (fields.size() <= resident_pages) return;
  if (fields[state] != "R") found.kernel_state = scheduling::sleeping;
  if (fields[state] == "T" || fields[state] == "t") found.kernel_state = scheduling::stopped;
  found.used.processor_seconds = (std::stod(fields[user_time]) + std::stod(fields[system_time])) /
                                 static_cast<double>(::sysconf(_SC_CLK_TCK));
  found.used.resident_bytes = std::stoull(fields[resident_pages]) * os::page_size();
}

/// Reads another process's memory with CMA. Returns how many bytes it got.
ssize_t peek(pid_t pid, const void* address, void* target, std::size_t size) {
  const iovec here{target, size}, there{const_cast<void*>(address), size};
  return address == nullptr ? 0 : ::process_vm_readv(pid, &here, 1, &there, 1, 0);
}

template <class Value>
std::optional<Value> peek(pid_t pid, const void* address) {
  Value value{};
  return peek(pid, address, &value, sizeof value) == sizeof value ? std::optional(value) : std::nullopt;
}

void read_live_values(const shm::activity::live_values& addresses, rank_state& found) {
  std::array<char, 48> name{};
  peek(found.pid, peek<const void*>(found.pid, addresses.call).value_or(nullptr), name.data(),
       name.size() - 1);
  found.call = name.data();
  found.used.posted_receives = peek<std::size_t>(found.pid, addresses.posted_receives);
  found.used.unexpected_messages = peek<std::size_t>(found.pid, addresses.unexpected_messages);
}

/// Returns nothing if the note is malformed, since a program with a wild pointer may have written over it.
template <class Note>
std::optional<Note> read_note(const inspected_rank& rank, const shm::segment& memory,
                              shm::status_board::topic about) try {
  const std::string bytes = shm::status_board::read(memory, rank.id, about);
  return bytes.empty() ? std::nullopt : std::optional(protocol::decode<Note>(bytes));
} catch (const protocol::malformed&) {
  return std::nullopt;
}

double seconds_since(double instant) {
  const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
  return std::max(0.0, now.count() - instant);
}

void read_wait_report(const inspected_rank& rank, const shm::segment& memory, rank_state& found) {
  auto report = read_note<wait_report>(rank, memory, shm::status_board::topic::waits);
  if (!report) return;
  const auto is_in_mpi = [&](pid_t thread) {
    return std::ranges::count(report->waits, thread, &wait_note::thread) > 0;
  };
  const bool is_free = report->is_threaded && os::has_free_thread(rank.pid, is_in_mpi);
  const bool is_asleep = rank.page->sleep != shm::awake && found.kernel_state == scheduling::sleeping;
  // A rank never withdraws a report. The counter on its page changes with whatever happens next, which makes
  // the report stale.
  if (report->activity_count != rank.page->done.activity_count()) return;

  const double age = seconds_since(report->made_at);
  const bool is_fresh = age < report->renewed_within;
  std::erase_if(report->waits,
                [&](const wait_note& wait) { return wait.call.empty() || (wait.polls && !is_fresh); });
  report->quiet_for += age;
  for (wait_note& wait : report->waits) wait.seconds += age;
  if (!report->waits.empty()) {
    found.call = report->waits.front().call;
    found.used.waiting_seconds += age;
  }
  found.waiting = {std::move(*report), std::nullopt, is_free};
  if (is_asleep || is_fresh) found.waiting->polled_ago = is_asleep ? 0 : age;
}

}  // namespace

rank_state probe_rank(const inspected_rank& rank, const shm::segment& memory) {
  const shm::activity& done = rank.page->done;
  rank_state found{.id = rank.id,
                   .pid = rank.pid,
                   .used = {.waiting_seconds = static_cast<double>(done.nanoseconds_waited.get()) / 1e9,
                            .messages_sent = done.messages_sent.get(),
                            .bytes_sent = done.bytes_sent.get(),
                            .messages_received = done.messages_received.get(),
                            .bytes_received = done.bytes_received.get()},
                   .finished = rank.page->read_final_state().finished};
  read_kernel_state(found);
  read_live_values(done.addresses, found);
  read_wait_report(rank, memory, found);
  for (const auto& slot : rank.page->agreement_counts)
    found.agreements.push_back({slot.context, slot.collectives});
  found.actors = read_note<actor_list>(rank, memory, shm::status_board::topic::actors).value_or(actor_list{});
  for (actor_delay& delay : found.actors.delays) delay.seconds = seconds_since(delay.seconds);
  return found;
}

}  // namespace troupe::inspection
