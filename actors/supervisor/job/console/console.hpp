// mpiexec's own standard streams. Nothing here blocks, whatever is at their other ends.
#pragma once

#include <map>
#include <memory>

#include "actors/supervisor/job/console/output_files.hpp"
#include "actors/supervisor/job/console/output_format.hpp"
#include "os/io/worker_thread.hpp"
#include "protocol/messages/tree_messages.hpp"

namespace troupe::supervisor {

class console_output {
public:
  /// `on_broken` is given the errno of a failed write to a stream. What follows on that stream is dropped.
  console_output(os::event_loop& loop, output_format format, std::function<void(int)> on_broken,
                 std::function<void(const std::string& cause)> on_broken_file);
  ~console_output();

  /// From now on the text goes there, and counts as written at once.
  void redirect(std::function<void(protocol::stream, std::string_view)> sink);

  void print(const output_author& author, std::string_view text, std::function<void()> on_written);
  /// Makes the rank's files, if the format wants them before there is output.
  void create_files(output_author author, const std::function<void()>& on_created);
  /// One of mpiexec's own lines.
  void tell(const std::string& line, std::function<void()> on_written);
  [[nodiscard]] bool idle() const;

private:
  class writer;

  std::string tagged(line_tagger& lines, const output_author& author, std::string_view text) const;
  writer& writer_for(protocol::stream which);
  void write(protocol::stream which, std::string_view text, std::function<void()> on_written);

  os::event_loop& loop_;
  output_format format_;
  std::function<void(int)> on_broken_;
  /// Streams that lead to the same file share a writer, so that their lines do not mix.
  bool merged_;
  std::array<std::unique_ptr<writer>, 2> writers_;
  std::function<void(protocol::stream, std::string_view)> sink_;
  output_files files_;
  std::map<std::string, line_tagger> lines_of_files_;
};

class console_input {
public:
  /// `on_input` is given no text at the end.
  console_input(os::event_loop& loop, std::function<void(std::string)> on_input);

  /// Asks for one piece.
  void read_next();

private:
  void read();

  os::event_loop& loop_;
  std::function<void(std::string)> on_input_;
  std::optional<os::watch> watch_;
  os::timer later_;
  os::worker_thread reader_;
};

}  // namespace troupe::supervisor
