#include "actors/supervisor/node/processes/rank_streams.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "os/system_error.hpp"

namespace troupe::supervisor {

struct output_relay::source {
  source(output_relay& relay, protocol::output label, os::descriptor pipe)
      : label(std::move(label)), pipe(std::move(pipe)), prompt(relay.loop_, [this, &relay] {
          // The rest of the line may be waiting in the pipe.
          if (!stalled && !relay.read(*this)) relay.send(*this, held.size());
        }) {}

  protocol::output label;
  os::descriptor pipe;
  std::unique_ptr<os::watch> watch;
  os::timer prompt;
  std::string held;
  bool stalled = false, closed = false;
};

output_relay::output_relay(os::event_loop& loop, job_sender send, std::function<void()> on_all_closed)
    : loop_(loop), send_(std::move(send)), on_all_closed_(std::move(on_all_closed)) {}

output_relay::~output_relay() = default;

os::descriptor output_relay::open(process_id writer, protocol::output label, bool as_terminal) {
  os::pipe ends = as_terminal ? os::open_terminal_pipe() : os::open_pipe();
  os::stop_blocking(ends.reader.get());
  const auto entry =
      sources_.emplace(writer, std::make_unique<source>(*this, std::move(label), std::move(ends.reader)));
  entry->second->watch = std::make_unique<os::watch>(loop_, entry->second->pipe.get(), os::interest::reading,
                                                     [this, entry] { serve(entry); });
  return std::move(ends.writer);
}

void output_relay::serve(source_map::iterator entry) {
  source& from = *entry->second;
  if (unwritten(from.label.from) >= window) {
    from.stalled = true;
    from.watch->want(os::interest::none);
    return stalled_.push_back(&from);
  }
  read(from);
  if (!from.closed) return;
  send(from, from.held.size());
  sources_.erase(entry);
  if (sources_.empty()) on_all_closed_();
}

bool output_relay::read(source& from) {
  const auto text = os::read_some(from.pipe.get());
  from.closed = !text;
  if (!text || text->empty()) return false;
  from.held += *text;
  if (const auto newline = text->rfind('\n'); newline != std::string::npos) {
    send(from, from.held.size() - text->size() + newline + 1);
  }
  if (from.held.size() >= longest_line) send(from, from.held.size());
  if (!from.held.empty()) from.prompt.start(prompt_delay);
  return true;
}

void output_relay::send(source& from, std::size_t size) {
  from.prompt.stop();
  if (size == 0) return;
  protocol::output message = from.label;
  message.text = from.held.substr(0, size);
  from.held = from.held.substr(size);
  sent_[static_cast<int>(message.from)] += size;
  send_(std::move(message));
}

void output_relay::drain(source& from) {
  // Bounded, since a descendant of the rank may go on writing.
  const std::size_t enough = unwritten(from.label.from) + longest_line;
  while (unwritten(from.label.from) < enough && read(from)) {
  }
  send(from, from.held.size());
}

void output_relay::drain(process_id writer) {
  for (auto [entry, end] = sources_.equal_range(writer); entry != end; ++entry) drain(*entry->second);
}

void output_relay::drain_all() {
  for (const auto& [writer, from] : sources_) drain(*from);
}

void output_relay::flush(process_id writer, std::function<void()> on_written) {
  drain(writer);
  flushes_.emplace_back(sent_, std::move(on_written));
  answer_flushes();
}

void output_relay::answer_flushes() {
  for (; !flushes_.empty(); flushes_.pop_front()) {
    const auto& [wanted, on_written] = flushes_.front();
    if (!std::ranges::equal(written_, wanted, std::greater_equal())) return;
    on_written();
  }
}

void output_relay::taken(const protocol::output_taken& credit) {
  written_[static_cast<int>(credit.from)] += credit.bytes;
  answer_flushes();
  stalled_.remove_if([&](source* from) {
    if (unwritten(from->label.from) >= window) return false;
    from->stalled = false;
    from->watch->want(os::interest::reading);
    read(*from);
    if (!from->held.empty()) from->prompt.start(prompt_delay);
    return true;
  });
}

os::descriptor input_feed::open_next() {
  next_ = os::open_pipe();
  os::stop_blocking(next_.writer.get());
  return os::descriptor(os::checked(::fcntl(next_.reader.get(), F_DUPFD_CLOEXEC, 0), "cannot make a pipe"));
}

void input_feed::switch_to_next() {
  close();
  pipe_ = std::move(next_);
}

void input_feed::close() {
  watch_.reset();
  pipe_ = {};
  pending_.clear();
  has_ended_ = false;
  written_ = 0;
}

std::uint64_t input_feed::bytes_read() const {
  int unread = 0;
  ::ioctl(pipe_.reader.get(), FIONREAD, &unread);
  return written_ - unread;
}

// After a rollback, a late answer for the last rank may bring a second piece before the first is taken.
void input_feed::give(std::string_view text) {
  if (!pipe_.writer) return;
  pending_ += text;
  has_ended_ |= text.empty();
  if (pending_.empty()) pipe_.writer = {};
  if (!pending_.empty())
    watch_.emplace(loop_, pipe_.writer.get(), os::interest::writing, [this] { write(); });
}

void input_feed::write() {
  const std::size_t size =
      std::max<ssize_t>(::write(pipe_.writer.get(), pending_.data(), pending_.size()), 0);
  written_ += size;
  pending_.erase(0, size);
  if (!pending_.empty()) return;
  watch_.reset();
  has_ended_ ? void(pipe_.writer = {}) : send_(protocol::input_taken{});
}

}  // namespace troupe::supervisor
