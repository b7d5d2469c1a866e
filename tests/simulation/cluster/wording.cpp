#include "tests/simulation/cluster/wording.hpp"

#include <fmt/core.h>

#include <boost/core/demangle.hpp>

#include "protocol/wire/codec.hpp"

namespace troupe::simulation {
namespace {

class message_printer {
public:
  template <class Value>
  static std::string write(const Value& value) {
    message_printer one;
    one.put(value);
    return std::move(one.text_);
  }

private:
  template <class Value>
  void put(const Value& value) {
    if constexpr (std::is_arithmetic_v<Value> || std::is_enum_v<Value>) {
      word(std::to_string(static_cast<std::int64_t>(value)));
    } else {
      open(typeid(Value));
      protocol::with_fields(value, [this](const auto&... fields) { (this->put(fields), ...); });
      text_ += ')';
    }
  }
  void put(process_id id) { word(describe(id)); }
  void put(context_id context) { word(describe(context)); }
  void put(const std::string& text) { word('"' + text + '"'); }
  void put(const protocol::process_list& processes) { put(processes.all()); }
  void put(const process_set& processes) {
    word("[");
    processes.for_each([this](process_id id) { put(id); });
    text_ += ']';
  }
  void put(const protocol::broadcast_envelope& news) {
    put_envelope<protocol::to_node>("broadcast", news.number, news.content);
  }
  void put(const protocol::unicast_envelope& mail) {
    put_envelope<protocol::to_node>("unicast after", mail.broadcasts, mail.content);
  }
  void put(const protocol::upstream_envelope& mail) {
    put_envelope<protocol::to_job>(fmt::format("host{}'s report", mail.from), mail.number, mail.content);
  }
  template <class Content>
  void put_envelope(const std::string& kind, std::uint64_t number, const std::string& content) {
    word(fmt::format("{} {}: {}", kind, number, describe(protocol::decode<Content>(content))));
  }
  // These say nothing about a fault.
  void put(const protocol::passed_fd& /*file*/) {}
  void put(const protocol::inspection_result& /*answer*/) {}
  template <class Value>
  void put(const std::vector<Value>& values) {
    word("[");
    for (const Value& value : values) put(value);
    text_ += ']';
  }
  template <class Value>
  void put(const std::optional<Value>& value) {
    if (value) return put(*value);
    word("-");
  }
  template <class... Values>
  void put(const std::variant<Values...>& value) {
    std::visit([this](const auto& held) { this->put(held); }, value);
  }

  void word(const std::string& text) {
    if (!text_.empty() && text_.back() != '(' && text_.back() != '[') text_ += ' ';
    text_ += text;
  }
  void open(const std::type_info& type) {
    const std::string name = boost::core::demangle(type.name());
    word((name.starts_with("std::") ? "" : name.substr(name.rfind(':') + 1)) + '(');
  }

  std::string text_;
};

}  // namespace

std::string prefix_of_job(std::uint32_t job) { return job == 0 ? "" : fmt::format("j{}.", job); }
std::string describe(process_id id) {
  return fmt::format("{}p{}.{}", prefix_of_job(job_of(id)), host_of(id), serial_of(id));
}
std::string describe(context_id context) {
  return fmt::format("#{:04x}", static_cast<std::uint64_t>(context) >> 48);
}
std::string describe(const std::vector<process_id>& processes) { return message_printer::write(processes); }

std::string describe(const protocol::to_job& message) { return message_printer::write(message); }
std::string describe(const protocol::to_node& message) { return message_printer::write(message); }
std::string describe(const protocol::welcome& message) {
  return "welcome" + message_printer::write(message.earlier_failures);
}
std::string describe(const protocol::to_child& message) { return message_printer::write(message); }
std::string describe(const protocol::to_parent& message) { return message_printer::write(message); }
std::string describe(const protocol::to_rank& message) { return message_printer::write(message); }
std::string describe(const protocol::from_rank& message) { return message_printer::write(message); }
std::string describe(const protocol::to_peer_job& message) { return message_printer::write(message); }

}  // namespace troupe::simulation
