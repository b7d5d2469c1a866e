// Messages as bytes. It takes numbers, enumerations, strings, the standard containers and aggregates of
// those. Numbers are copied as they are: all hosts of a job have one byte order. A class takes part by a
// function `saved_fields`, which ties its members.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstring>
#include <deque>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "model/process_set.hpp"
#include "protocol/messages/process_list.hpp"
#include "protocol/wire/fields.hpp"
#include "protocol/wire/passed_fd.hpp"

namespace troupe::protocol {

struct frame {
  std::string bytes;
  std::vector<passed_fd> passed_fds;
};

struct malformed : std::runtime_error {
  using runtime_error::runtime_error;
};

template <class Value>
concept plain = (std::is_arithmetic_v<Value> || std::is_enum_v<Value>)&&!std::is_same_v<Value, bool>;

template <class Value>
concept has_saved_fields = requires(Value& value) {
  value.saved_fields();
};
/// A set or a map.
template <class Value>
concept keyed = requires {
  typename Value::key_type;
};

class encoder {
public:
  explicit encoder(frame& target) : target_(target) {}

  template <class Value>
  void put(const Value& value) {
    if constexpr (plain<Value>) {
      target_.bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (has_saved_fields<Value>) {
      put(const_cast<Value&>(value).saved_fields());
    } else if constexpr (keyed<Value>) {
      put_each(value);
    } else {
      with_fields(value, [&](const auto&... fields) { (put(fields), ...); });
    }
  }
  template <class... Values>
  void put(const std::tuple<Values...>& values) {
    std::apply([&](const auto&... fields) { (put(fields), ...); }, values);
  }
  template <class Value>
  void put(const std::deque<Value>& values) {
    put_each(values);
  }
  void put(std::chrono::milliseconds span) { put(span.count()); }
  void put(bool value) { put(static_cast<std::uint8_t>(value)); }
  void put(const std::string& text) { put_sequence(text); }
  void put(const process_list& processes) { put(processes.blocks()); }
  void put(const process_set& processes) { put(processes.edges()); }
  void put(const passed_fd& file) { target_.passed_fds.push_back(file); }
  template <class Value>
  void put(const std::vector<Value>& values) {
    put_sequence(values);
  }
  template <class Value>
  void put(const std::optional<Value>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class... Values>
  void put(const std::variant<Values...>& value) {
    put(static_cast<std::uint8_t>(value.index()));
    std::visit([this](const auto& held) { this->put(held); }, value);
  }

private:
  template <class Container>
  void put_each(const Container& values) {
    put(static_cast<std::uint32_t>(values.size()));
    for (const auto& value : values) put(value);
  }
  template <class Sequence>
  void put_sequence(const Sequence& values) {
    if constexpr (plain<typename Sequence::value_type>) {
      put(static_cast<std::uint32_t>(values.size()));
      target_.bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof values[0]);
    } else {
      put_each(values);
    }
  }

  frame& target_;
};

class decoder {
public:
  decoder(std::string_view bytes, std::deque<passed_fd>& passed_fds)
      : rest_(bytes), passed_fds_(passed_fds) {}

  [[nodiscard]] bool finished() const { return rest_.empty(); }

  template <class Value>
  void get(Value& value) {
    if constexpr (plain<Value>) {
      std::memcpy(&value, take(sizeof value).data(), sizeof value);
    } else if constexpr (has_saved_fields<Value>) {
      auto fields = value.saved_fields();
      get(fields);
    } else if constexpr (keyed<Value>) {
      value.clear();
      for (auto left = next<std::uint32_t>(); left > 0; --left) {
        auto key = next<typename Value::key_type>();
        if constexpr (requires { typename Value::mapped_type; }) {
          get(value[std::move(key)]);
        } else {
          value.insert(std::move(key));
        }
      }
    } else {
      with_fields(value, [&](auto&... fields) { (get(fields), ...); });
    }
  }
  template <class... Values>
  void get(std::tuple<Values...>& values) {
    std::apply([&](auto&... fields) { (get(fields), ...); }, values);
  }
  template <class Value>
  void get(std::deque<Value>& values) {
    values.clear();
    for (auto left = next<std::uint32_t>(); left > 0; --left) get(values.emplace_back());
  }
  void get(std::chrono::milliseconds& span) { span = std::chrono::milliseconds(next<std::int64_t>()); }
  void get(bool& value) { value = next<std::uint8_t>() != 0; }
  void get(std::string& text) { text = take(next<std::uint32_t>()); }
  void get(process_list& processes) {
    auto list = process_list::of_blocks(next<std::vector<process_list::block>>());
    if (!list) throw malformed("a list of processes is unsound or too long");
    processes = std::move(*list);
  }
  void get(process_set& processes) {
    auto set = process_set::of_edges(next<std::vector<process_id>>());
    if (!set) throw malformed("a set of processes is unsound");
    processes = std::move(*set);
  }
  void get(passed_fd& file) {
    if (passed_fds_.empty()) throw malformed("a message lacks its descriptor");
    file = std::move(passed_fds_.front());
    passed_fds_.pop_front();
  }
  template <class Value>
  void get(std::vector<Value>& values) {
    const std::size_t count = next<std::uint32_t>();
    if constexpr (plain<Value>) {
      const auto bytes = take(count * sizeof(Value));
      values.resize(count);
      bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
    } else {
      static_assert(!std::is_empty_v<Value>, "memory must grow only with the bytes that are really there");
      values.clear();
      while (values.size() < count) get(values.emplace_back());
    }
  }
  template <class Value>
  void get(std::optional<Value>& value) {
    value.reset();
    if (next<bool>()) get(value.emplace());
  }
  template <class... Values>
  void get(std::variant<Values...>& value) {
    const std::size_t kind = next<std::uint8_t>();
    if (kind >= sizeof...(Values)) throw malformed("a message is of an unknown kind");
    std::size_t index = 0;
    ((index++ == kind ? get(value.template emplace<Values>()) : void()), ...);
  }

private:
  template <class Value>
  Value next() {
    Value value{};
    get(value);
    return value;
  }

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw malformed("a message is cut short");
    const auto taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
  std::deque<passed_fd>& passed_fds_;
};

template <class Message>
frame encode(const Message& message) {
  frame result;
  encoder(result).put(message);
  return result;
}

/// Takes the descriptors that the message holds from the front of `passed_fds`.
template <class Message>
Message decode(std::string_view bytes, std::deque<passed_fd>& passed_fds) {
  Message message{};
  decoder source(bytes, passed_fds);
  source.get(message);
  if (!source.finished()) throw malformed("a message is too long");
  return message;
}

/// For what cannot be constructed from nothing.
template <class Target>
void decode_into(std::string_view bytes, Target&& target) {
  std::deque<passed_fd> none;
  decoder source(bytes, none);
  source.get(target);
  if (!source.finished()) throw malformed("a message is too long");
}

template <class Message>
Message decode(std::string_view bytes) {
  std::deque<passed_fd> none;
  return decode<Message>(bytes, none);
}

}  // namespace troupe::protocol
