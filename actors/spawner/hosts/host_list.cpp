#include "actors/spawner/hosts/host_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>

#include "os/host.hpp"
#include "os/io/network.hpp"
#include "os/text.hpp"
#include "os/text_file.hpp"
#include "protocol/messages/job_settings.hpp"

namespace troupe::spawner {
namespace {

[[noreturn]] void refuse(std::string_view text, std::string_view problem) {
  throw std::invalid_argument(fmt::format("'{}' {}", os::printable(text.substr(0, 80)), problem));
}

std::int32_t parse_slots(std::string_view text) {
  const auto slots = os::to_number(text, 1, protocol::max_world_size);
  if (!slots) refuse(text, fmt::format("is not a number of slots from 1 to {}", protocol::max_world_size));
  return *slots;
}

/// A leading dash would make it an option of ssh.
bool is_name(std::string_view text, std::string_view punctuation) {
  return os::is_word(text, punctuation) && text.size() < 256 && text[0] != '-';
}

/// [user@]host[:slots], where an IPv6 address with slots stands in brackets.
host_entry parse_entry(std::string_view text) {
  host_entry entry;
  std::string_view name = text;
  if (const auto at = name.rfind('@'); at != std::string_view::npos) {
    entry.user = name.substr(0, at);
    name.remove_prefix(at + 1);
    if (!is_name(entry.user, "-._@")) refuse(text, "does not start with a user's name");
  }
  const auto colon = name.rfind(':');
  if (colon != std::string_view::npos && (colon == name.find(':') || name[colon - 1] == ']')) {
    entry.slots = parse_slots(name.substr(colon + 1));
    name = name.substr(0, colon);
  }
  if (name.starts_with('[') && name.ends_with(']')) name = name.substr(1, name.size() - 2);
  entry.name = name;
  const bool is_ipv6 = name.find(':') != std::string_view::npos;
  if (is_ipv6 ? !is_name(name, ":%-._") || os::resolve(entry.name, false).empty() : !is_host_name(name))
    refuse(text, "is not a host");
  return entry;
}

void apply_fields(host_entry& entry, const std::vector<std::string>& words) {
  for (std::size_t index = 1; index < words.size(); index += 3) {
    if (index + 2 >= words.size() || words[index + 1] != "=") refuse(words[index], "is not like slots=4");
    std::string key = os::lower_case(words[index]);
    std::ranges::replace(key, '-', '_');
    const auto is = [&](std::string_view names) { return std::ranges::count(os::split(names), key) > 0; };
    const std::string& value = words[index + 2];
    if (is("slots cpu count")) {
      if (entry.slots && entry.slots != parse_slots(value)) refuse(entry.name, "has two numbers of slots");
      entry.slots = parse_slots(value);
    } else if (is("max_slots slots_max max_cpu cpu_max max_count count_max")) {
      entry.max_slots = parse_slots(value);
    } else if (is("user username user_name")) {
      entry.user = parse_entry(value + "@" + entry.name).user;
    } else if (is("port")) {
      entry.port = os::to_number(value, 1, UINT16_MAX).value_or(0);
      if (entry.port == 0) refuse(value, "is not a port");
    } else {
      refuse(words[index], "is not known here: a host may have slots=, max_slots=, user= and port=");
    }
  }
  if (!entry.slots) entry.slots = entry.max_slots;
  if (entry.max_slots && entry.slots > entry.max_slots) refuse(entry.name, "has more slots than max_slots");
}

/// With each = as a word of its own, and a number after a colon joined to its host.
std::vector<std::string> words_of(std::string_view line) {
  std::string spaced;
  for (const char letter : line.substr(0, line.find('#')))
    spaced += letter == '=' ? " = " : std::string(1, letter);
  auto words = os::split(spaced);
  while (words.size() > 1 && (words[0].ends_with(':') || words[1].starts_with(':')) &&
         words[0].size() < 256) {
    words[0] += words[1];
    words.erase(words.begin() + 1);
  }
  return words;
}

/// Tells this host's names from those of others, and asks the resolver only in cases of doubt.
class own_names {
public:
  bool include(const std::string& name) {
    if (name == host_ || name == "localhost") return true;
    const bool is_short_form = host_.starts_with(name + ".");
    if (is_short_form) return true;
    const bool may_be_long_form = name.starts_with(host_ + ".") || name.starts_with("localhost.");
    return std::ranges::any_of(os::resolve(name, may_be_long_form), [&](const std::string& address) {
      if (interfaces_.empty()) interfaces_ = os::interfaces();
      return address.starts_with("127.") ||
             std::ranges::count(interfaces_, address, &os::interface::address) > 0;
    });
  }

private:
  std::string host_ = os::lower_case(os::host_name());
  std::vector<os::interface> interfaces_;
};

}  // namespace

bool is_host_name(std::string_view text) { return is_name(text, "-._"); }

void refuse_more_hosts() {
  throw std::invalid_argument(fmt::format("a job can have at most {} hosts", protocol::max_hosts));
}

host_list parse_host_list(std::string_view text) {
  host_list hosts;
  for (const auto& item : os::split(text, ", \t\r\n")) {
    auto& entry = hosts.emplace_back(parse_entry(item));
    entry.slots = entry.slots.value_or(1);
  }
  if (hosts.empty()) refuse(text, "names no host");
  return hosts;
}

host_list parse_host_file(std::string_view content, const std::string& file_name, bare_host meaning) {
  host_list hosts;
  std::map<std::string, int> mentions;
  std::set<std::string> excluded;
  os::for_each_line(content, file_name, [&](const std::string& line) {
    const auto words = words_of(line);
    if (words.empty()) return;
    if (words[0].starts_with('^'))
      return void(excluded.insert(os::lower_case(parse_entry(words[0].substr(1)).name)));
    apply_fields(hosts.emplace_back(parse_entry(words[0])), words);
    ++mentions[os::lower_case(hosts.back().name)];
  });
  std::erase_if(hosts, [&](const host_entry& host) { return excluded.contains(os::lower_case(host.name)); });
  if (hosts.empty()) throw std::invalid_argument(fmt::format("{} names no host", file_name));
  for (auto& host : hosts) {
    if (!host.slots && (meaning == bare_host::one_slot || mentions[os::lower_case(host.name)] > 1))
      host.slots = 1;
  }
  return hosts;
}

host_list read_host_file(const std::string& path, bare_host meaning) {
  return parse_host_file(os::read_text_file(path, "host file"), path, meaning);
}

void normalise_names(host_list& hosts) {
  own_names own;
  std::map<std::string, std::string> spellings;
  for (auto& host : hosts) {
    const auto [entry, is_new] = spellings.try_emplace(os::lower_case(host.name), host.name);
    if (is_new && own.include(entry->first)) entry->second = os::host_name();
    host.name = entry->second;
    if (spellings.size() > protocol::max_hosts) refuse_more_hosts();
  }
}

}  // namespace troupe::spawner
