#include "actors/supervisor/job/console.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "os/io/background_writer.hpp"
#include "os/io/stream.hpp"
#include "os/text.hpp"

namespace troupe::supervisor {
namespace {

bool same_file(int one, int other) {
  struct stat first {
  }, second{};
  return ::fstat(one, &first) == 0 && ::fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

}  // namespace

class console_output::writer : public os::background_writer {
public:
  using background_writer::background_writer;

  /// Starts each line with `tag`, and leaves no line half one author's and half another's.
  std::string with_tags(const std::string& tag, std::string_view text) {
    std::string result;
    bool at_line_start = unfinished_ != tag;
    if (at_line_start && unfinished_) result += '\n';
    while (!text.empty()) {
      const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
      result.append(std::exchange(at_line_start, true) ? tag : "").append(line);
      text.remove_prefix(line.size());
    }
    note_end(tag, result);
    return result;
  }

  void note_end(const std::string& tag, std::string_view text) {
    unfinished_ = text.ends_with('\n') ? std::nullopt : std::optional(tag);
  }

private:
  /// The tag of the last line, if that has no end yet.
  std::optional<std::string> unfinished_;
};

console_output::console_output(os::event_loop& loop, bool tagged, std::function<void(int)> on_broken)
    : loop_(loop),
      tagged_(tagged),
      on_broken_(std::move(on_broken)),
      merged_(same_file(STDOUT_FILENO, STDERR_FILENO)) {}

console_output::~console_output() = default;

console_output::writer& console_output::writer_for(protocol::stream which) {
  const int index = which == protocol::stream::err && !merged_ ? 1 : 0;
  if (!writers_[index]) writers_[index] = std::make_unique<writer>(loop_, STDOUT_FILENO + index, on_broken_);
  return *writers_[index];
}

void console_output::print(protocol::output text, std::function<void()> on_written) {
  writer& target = writer_for(text.from);
  if (tagged_) {
    const char* name = text.from == protocol::stream::out ? "stdout" : "stderr";
    text.text = target.with_tags(fmt::format("[{},{}]<{}>: ", text.world + 1, text.rank, name), text.text);
  } else {
    target.note_end("", text.text);
  }
  write(text.from, text.text, std::move(on_written));
}

void console_output::tell(const std::string& line, std::function<void()> on_written) {
  writer& target = writer_for(protocol::stream::err);
  write(protocol::stream::err, target.with_tags("mpiexec: ", os::printable(line) + "\n"),
        std::move(on_written));
}

void console_output::redirect(std::function<void(protocol::stream, std::string_view)> sink) {
  sink_ = std::move(sink);
  merged_ = false;
}

void console_output::write(protocol::stream which, std::string_view text, std::function<void()> on_written) {
  if (!sink_) return writer_for(which).write(text, std::move(on_written));
  sink_(which, text);
  on_written();
}

bool console_output::idle() const {
  return (!writers_[0] || writers_[0]->idle()) && (!writers_[1] || writers_[1]->idle());
}

console_input::console_input(os::event_loop& loop, std::function<void(std::string)> on_input)
    : loop_(loop), on_input_(std::move(on_input)), later_(loop, [this] { read_next(); }), reader_(loop) {}

void console_input::read_next() {
  if (os::can_be_watched(STDIN_FILENO)) {
    watch_.emplace(loop_, STDIN_FILENO, os::interest::reading, [this] { read(); });
  } else {
    read();
  }
}

void console_input::read() {
  watch_.reset();
  // While the job is in the background, what is typed is meant for the shell.
  const pid_t foreground = ::tcgetpgrp(STDIN_FILENO);
  if (foreground > 0 && foreground != ::getpgrp()) return later_.start(std::chrono::milliseconds(200));
  if (os::is_null_device(STDIN_FILENO)) return on_input_("");
  // A file is always ready, however long its server takes.
  reader_.run([] { return os::read_without_waiting(STDIN_FILENO); },
              [this](auto result) {
                const auto text = result.get();
                if (text && text->empty()) return later_.start();
                on_input_(text.value_or(""));
              });
}

}  // namespace troupe::supervisor
