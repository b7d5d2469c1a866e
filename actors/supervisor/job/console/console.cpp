#include "actors/supervisor/job/console/console.hpp"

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

  line_tagger lines;
};

console_output::console_output(os::event_loop& loop, output_format format, std::function<void(int)> on_broken,
                               std::function<void(const std::string&)> on_broken_file)
    : loop_(loop),
      format_(std::move(format)),
      on_broken_(std::move(on_broken)),
      merged_(same_file(STDOUT_FILENO, STDERR_FILENO)),
      files_(loop, std::move(on_broken_file)) {}

console_output::~console_output() = default;

console_output::writer& console_output::writer_for(protocol::stream which) {
  const int index = which == protocol::stream::err && !merged_ ? 1 : 0;
  if (!writers_[index]) writers_[index] = std::make_unique<writer>(loop_, STDOUT_FILENO + index, on_broken_);
  return *writers_[index];
}

std::string console_output::tagged(line_tagger& lines, const output_author& author,
                                   std::string_view text) const {
  if (!format_.prefix.empty())
    return lines.with_tags(expand("%g %r %s", author), expand(format_.prefix, author), text);
  lines.note_end("", text);
  return std::string(text);
}

void console_output::print(const output_author& author, std::string_view text,
                           std::function<void()> on_written) {
  const std::string path = expand(format_.file_for(author.from), author);
  if (path.empty())
    return write(author.from, tagged(writer_for(author.from).lines, author, text), std::move(on_written));
  if (format_.copies_files) {
    on_written = [left = std::make_shared<int>(2), on_both = std::move(on_written)] {
      if (--*left == 0) on_both();
    };
    write(author.from, tagged(writer_for(author.from).lines, author, text), on_written);
  }
  files_.append(path, tagged(lines_of_files_[path], author, text), std::move(on_written));
}

void console_output::create_files(output_author author, const std::function<void()>& on_created) {
  if (!format_.creates_all_files) return;
  for (const protocol::stream which : {protocol::stream::out, protocol::stream::err}) {
    author.from = which;
    files_.append(expand(format_.file_for(which), author), "", on_created);
  }
}

void console_output::tell(const std::string& line, std::function<void()> on_written) {
  writer& target = writer_for(protocol::stream::err);
  write(protocol::stream::err, target.lines.with_tags("mpiexec", "mpiexec: ", os::printable(line) + "\n"),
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
  return (!writers_[0] || writers_[0]->idle()) && (!writers_[1] || writers_[1]->idle()) && files_.idle();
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
