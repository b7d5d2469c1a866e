#include "tests/support/job.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <boost/test/unit_test.hpp>
#include <csignal>
#include <stdexcept>

#include "os/system_error.hpp"

namespace troupe::test {
namespace {

/// Far beyond any test on any machine: it turns a hang into a failure, and measures nothing.
constexpr int silence_that_is_a_hang_ms = 120'000;

struct pipe_ends {
  os::descriptor reading, writing;
};

pipe_ends open_pipe() {
  std::array<int, 2> ends{};
  os::checked(::pipe2(ends.data(), O_CLOEXEC), "cannot open a pipe");
  return {os::descriptor(ends[0]), os::descriptor(ends[1])};
}

os::descriptor file_holding(std::string_view text) {
  os::descriptor file(os::checked(::memfd_create("input", MFD_CLOEXEC), "cannot make the input"));
  os::checked(::pwrite(file.get(), text.data(), text.size(), 0), "cannot write the input");
  return file;
}

void read_into(os::descriptor& from, std::string& text) {
  std::array<char, 65536> chunk{};
  const ssize_t size = ::read(from.get(), chunk.data(), chunk.size());
  if (size > 0) {
    text.append(chunk.data(), size);
  } else {
    from = {};
  }
}

}  // namespace

std::string built(std::string_view path) { return std::string(TROUPE_BUILD_TREE "/").append(path); }
std::string source(std::string_view path) { return std::string(TROUPE_SOURCE_TREE "/").append(path); }
std::string program(std::string_view name) { return built("tests/programs/").append(name); }

command mpiexec(command arguments) {
  arguments.insert(arguments.begin(), built("bin/mpiexec"));
  return arguments;
}

std::ostream& operator<<(std::ostream& stream, const ending& result) {
  return stream << "status " << result.status << "\n-- output\n" << result.out << "-- errors\n" << result.err;
}

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + part.size()))
    ++count;
  return count;
}

job::job(const command& words, std::string_view input) {
  std::vector<char*> arguments;
  for (const std::string& word : words) {
    arguments.push_back(const_cast<char*>(word.c_str()));
    title_ += word + ' ';
  }
  arguments.push_back(nullptr);
  const os::descriptor in = file_holding(input);
  pipe_ends out = open_pipe(), err = open_pipe();
  pid_ = os::checked(::fork(), "cannot fork");
  if (pid_ == 0) {
    ::setpgid(0, 0);
    log_.receive_from_descendants();
    ::dup2(in.get(), STDIN_FILENO);
    ::dup2(out.writing.get(), STDOUT_FILENO);
    ::dup2(err.writing.get(), STDERR_FILENO);
    ::execvp(arguments[0], arguments.data());
    ::_exit(127);
  }
  out_ = std::move(out.reading);
  err_ = std::move(err.reading);
}

job::~job() {
  if (pid_ == 0) return;
  ::kill(-pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
  fail_on_reports();
}

void job::fail_on_reports() const {
  const std::string reports = log_.reports();
  if (!reports.empty()) BOOST_ERROR("a sanitizer complains of " << title_ << '\n' << reports << result_.err);
}

bool job::read_some() {
  if (!out_ && !err_) return false;
  std::array<pollfd, 2> watched{{{out_.get(), POLLIN, 0}, {err_.get(), POLLIN, 0}}};
  if (::poll(watched.data(), watched.size(), silence_that_is_a_hang_ms) == 0) {
    throw std::runtime_error(title_ + "hangs after:\n" + result_.out + result_.err);
  }
  if (watched[0].revents != 0) read_into(out_, result_.out);
  if (watched[1].revents != 0) read_into(err_, result_.err);
  return true;
}

const std::string& job::await_output(std::string_view text, std::size_t times) {
  while (occurrences(result_.out, text) < times) {
    if (!read_some()) {
      throw std::runtime_error(title_ + "ended without '" + std::string(text) + "':\n" + result_.out +
                               result_.err);
    }
  }
  return result_.out;
}

ending job::finish() {
  while (read_some()) continue;
  int status = 0;
  ::waitpid(std::exchange(pid_, 0), &status, 0);
  result_.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  fail_on_reports();
  return result_;
}

}  // namespace troupe::test
