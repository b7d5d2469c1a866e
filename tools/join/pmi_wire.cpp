// The wire protocol of PMI-1: a line of KEY=VALUE words, answered by another. Servers of PMI-2 speak it too.
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>

#include <boost/algorithm/hex.hpp>
#include <map>

#include "os/host.hpp"
#include "os/io/stream.hpp"
#include "os/text.hpp"
#include "tools/join/pmi_client.hpp"

namespace troupe::join {
namespace {

/// Slurm reads lines of at most 1024 bytes, whatever it gives as the longest value.
constexpr std::size_t longest_piece = 512;
/// Ends each piece of a value but the last.
constexpr char continued = '+';

std::int32_t number_in_variable(const char* name, std::int32_t least, std::int32_t most) {
  const std::string text = os::variable(name).value_or("");
  if (const auto number = os::to_number(text, least, most)) return *number;
  throw std::runtime_error(
      fmt::format("{} is '{}', which is not a number from {} to {}", name, text, least, most));
}

class pmi_wire final : public pmi_client {
public:
  pmi_wire() {
    struct stat status {};
    if (::fstat(socket_, &status) != 0 || !S_ISSOCK(status.st_mode))
      throw std::runtime_error(fmt::format(
          "a wrapper has closed descriptor {}, which is the launcher's socket (PMI_FD)", socket_));
    ask("cmd=init pmi_version=1 pmi_subversion=1", "response_to_init");
    const auto longest = os::to_number(ask("cmd=get_maxes", "maxes")["vallen_max"], 3, INT32_MAX);
    piece_size_ = std::min<std::size_t>(longest_piece, longest.value_or(INT32_MAX) - 2);
    store_ = ask("cmd=get_my_kvsname", "my_kvsname")["kvsname"];
  }

  [[nodiscard]] std::int32_t rank() const override { return rank_; }
  [[nodiscard]] std::int32_t size() const override { return size_; }
  // Slurm gives -1.
  std::int32_t appnum() override {
    return os::to_number(ask("cmd=get_appnum", "appnum")["appnum"], 0, INT32_MAX).value_or(0);
  }

  void put(const std::string& key, const std::string& bytes) override {
    const std::string text = boost::algorithm::hex(bytes);
    for (std::size_t piece = 0; piece * piece_size_ < text.size(); ++piece) {
      std::string value = text.substr(piece * piece_size_, piece_size_);
      if ((piece + 1) * piece_size_ < text.size()) value += continued;
      ask(fmt::format("cmd=put {} value={}", place_of(rank_, key, piece), value), "put_result");
    }
  }

  void fence() override { ask("cmd=barrier_in", "barrier_out"); }

  std::string get(std::int32_t owner, const std::string& key) override try {
    std::string text;
    for (std::size_t piece = 0;; ++piece, text.pop_back()) {
      text += ask("cmd=get " + place_of(owner, key, piece), "get_result")["value"];
      if (!text.ends_with(continued)) return boost::algorithm::unhex(text);
    }
  } catch (const boost::algorithm::hex_decode_error&) {
    throw std::runtime_error(
        fmt::format("the launcher has garbled the value that task {} gave to PMI", owner));
  }

  void finalize() override { ask("cmd=finalize", "finalize_ack"); }
  void abort() override { os::write_all(socket_, "cmd=abort exitcode=1\n"); }

private:
  [[nodiscard]] std::string place_of(std::int32_t owner, const std::string& key, std::size_t piece) const {
    return fmt::format("kvsname={} key={}-{}-{}", store_, key, owner, piece);
  }

  [[nodiscard]] std::string exchange_lines(const std::string& request) const {
    std::string line;
    for (bool is_open = os::write_all(socket_, request + '\n') == 0; !line.ends_with('\n');) {
      if (!is_open)
        throw std::runtime_error(
            "the launcher has closed its PMI socket. A task can run only one MPI program, and all tasks must "
            "run one");
      pollfd readable{socket_, POLLIN, 0};
      ::poll(&readable, 1, -1);
      const auto text = os::read_some(socket_);
      is_open = text.has_value();
      line += text.value_or("");
    }
    return line;
  }

  std::map<std::string, std::string> ask(const std::string& request, std::string_view expected) const {
    const auto words = os::split(exchange_lines(request));
    std::map<std::string, std::string> fields{{"rc", "0"}};
    for (const std::string& word : words) {
      if (const auto equals = word.find('='); equals != std::string::npos)
        fields[word.substr(0, equals)] = word.substr(equals + 1);
    }
    if (fields["cmd"] == expected && fields["rc"] == "0") return fields;
    // The rest of a request may be the job's secret.
    throw std::runtime_error(fmt::format("the launcher has answered PMI's {} with '{}'",
                                         os::split(request)[0], os::join(words).substr(0, 200)));
  }

  int socket_ = number_in_variable("PMI_FD", 0, INT32_MAX);
  std::int32_t size_ = number_in_variable("PMI_SIZE", 1, INT32_MAX);
  std::int32_t rank_ = number_in_variable("PMI_RANK", 0, size_ - 1);
  std::size_t piece_size_ = 0;
  std::string store_;
};

}  // namespace

std::unique_ptr<pmi_client> connect_by_pmi() { return std::make_unique<pmi_wire>(); }

}  // namespace troupe::join
