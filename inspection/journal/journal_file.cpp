#include "inspection/journal/journal_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "os/system_error.hpp"
#include "protocol/messages/job_settings.hpp"

namespace troupe::inspection {

using json = nlohmann::ordered_json;
/// An ordered object copies its values as it grows, which overflows the stack if they are nested deeply.
using parsed_json = nlohmann::json;

namespace {

template <class Value>
void read_field(const parsed_json& object, const char* name, Value& value) {
  const parsed_json& field = object.at(name);
  if constexpr (std::is_integral_v<Value>) {
    // The JSON library would silently cast any number.
    using limits = std::numeric_limits<Value>;
    const auto number = field.get<double>();
    if (!field.is_number_integer() || number < limits::min() || number > static_cast<double>(limits::max()))
      throw std::out_of_range(fmt::format("its {} is not a whole number in range", name));
  }
  field.get_to(value);
}

}  // namespace

// The stored fields of each kind of entry. The JSON keys are the C++ field names, so those must not be
// renamed.
#define TROUPE_WRITE(name) object[#name] = value.name;
#define TROUPE_READ(name) read_field(object, #name, value.name);
#define TROUPE_STORED(type, ...)                                                                   \
  void to_json(json& object, const type& value) { NLOHMANN_JSON_PASTE(TROUPE_WRITE, __VA_ARGS__) } \
  void from_json(const parsed_json& object, type& value) { NLOHMANN_JSON_PASTE(TROUPE_READ, __VA_ARGS__) }

TROUPE_STORED(journal_header, job, release, host, started)

namespace entry_kind {
TROUPE_STORED(program_run, command, ranks)
TROUPE_STORED(host_run, host, ranks)
TROUPE_STORED(host_lost, cause)
TROUPE_STORED(world_started, programs, placement, parent_world)
TROUPE_STORED(finished, status)
TROUPE_STORED(failed, status, cause)
TROUPE_STORED(crashed, stack)
TROUPE_STORED(aborted, status, cause)
TROUPE_STORED(kill_ordered, by)
TROUPE_STORED(revoked, size)
TROUPE_STORED(shrunk, from, to)
TROUPE_STORED(replaced, place)
TROUPE_STORED(restarted, name, restarts, cause)
TROUPE_STORED(gave_up, name, cause)
TROUPE_STORED(checkpointed, checkpoint, bytes, stopped_seconds, seconds)
TROUPE_STORED(checkpoint_put_off, cause)
TROUPE_STORED(rolled_back, checkpoint, lost_seconds)
TROUPE_STORED(restored, seconds)
TROUPE_STORED(diagnosed, lines)
TROUPE_STORED(stopping, cause)
TROUPE_STORED(job_ended, status)
TROUPE_STORED(unfamiliar, event, text)
}  // namespace entry_kind

#undef TROUPE_STORED
#undef TROUPE_READ
#undef TROUPE_WRITE

namespace {

constexpr std::string_view format_name = "troupe journal";
/// So that a large file of another kind is refused before it is read.
constexpr std::size_t longest_journal_header = 4096;
/// One short line starts a world of any size, but each real rank soon has lines of its own. This limit keeps
/// memory in proportion to the file's size.
constexpr std::int64_t most_ranks_without_lines = 2 * protocol::max_world_size;

std::string one_line(const json& object) {
  return object.dump(-1, ' ', true, json::error_handler_t::replace);
}

template <std::size_t Index = 0>
entry_content content_in(const parsed_json& line) {
  using kind = std::variant_alternative_t<Index, entry_content>;
  if constexpr (Index + 1 < std::variant_size_v<entry_content>) {
    if (line.at("event") != kind::tag) return content_in<Index + 1>(line);
  }
  kind held{};
  if constexpr (!std::is_empty_v<kind>) from_json(line, held);
  return held;
}

entry entry_in(const parsed_json& line) {
  entry one{.what = content_in(line)};
  read_field(line, "number", one.number);
  read_field(line, "time", one.time);
  if (line.contains("world")) read_field(line, "world", one.about.who.world);
  if (line.contains("rank")) read_field(line, "rank", one.about.who.rank);
  if (line.contains("host")) read_field(line, "host", one.about.host);
  if (line.contains("pid")) read_field(line, "pid", one.about.pid);
  return one;
}

std::int64_t ranks_started_by(const entry& one) {
  std::int64_t count = 0;
  if (const auto* start = std::get_if<entry_kind::world_started>(&one.what)) {
    for (const entry_kind::host_run& run : start->placement) count += run.ranks;
  }
  return count;
}

/// Returns null unless the line is a journal's header.
parsed_json read_first_line(std::istream& file) {
  std::string line(longest_journal_header, '\0');
  file >> std::ws;
  file.getline(line.data(), std::ssize(line));
  parsed_json head = parsed_json::parse(line.c_str(), nullptr, false);
  return head.is_object() && head["format"] == format_name ? head : parsed_json();
}

journal_header read_journal_header(std::istream& file, const std::string& path) {
  const parsed_json head = read_first_line(file);
  if (head.is_null()) throw std::runtime_error(fmt::format("{} is not a journal of a Troupe job", path));
  int version = 0;
  read_field(head, "version", version);
  if (version > journal_version) {
    throw std::runtime_error(
        fmt::format("{} is a journal of version {}, which is newer than this Troupe's {}", path, version,
                    journal_version));
  }
  return head.get<journal_header>();
}

}  // namespace

std::string stored_form(const journal_header& job) {
  json line{{"format", format_name}, {"version", journal_version}};
  to_json(line, job);
  return one_line(line);
}

std::string stored_form(const entry& one) {
  json line{{"number", one.number}, {"time", std::round(one.time * 1e6) / 1e6}, {"event", one.tag()}};
  if (one.about.who.world > 0) line["world"] = one.about.who.world;
  if (one.about.who.is_process()) line["rank"] = one.about.who.rank;
  if (!one.about.host.empty()) line["host"] = one.about.host;
  if (one.about.pid != 0) line["pid"] = one.about.pid;
  std::visit(
      [&]<class Kind>(const Kind& held) {
        if constexpr (!std::is_empty_v<Kind>) to_json(line, held);
      },
      one.what);
  line["text"] = one.text();
  return one_line(line);
}

os::descriptor create_journal(const std::string& path) {
  std::error_code absent;
  if (std::filesystem::is_regular_file(path, absent) && !std::filesystem::is_empty(path, absent)) {
    if (std::ifstream old(path); read_first_line(old).is_null())
      throw std::runtime_error(fmt::format("--journal: {} exists, and is not a journal", path));
  }
  // A pipe that nobody reads must not hold up the job's supervisor.
  return os::descriptor(
      os::checked(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NONBLOCK, 0666),
                  "cannot write the journal " + path));
}

stored_journal read_journal(const std::string& path, const std::function<void(const entry&)>& on_entry) {
  std::ifstream file(path);
  if (!file) os::throw_errno("cannot read " + path);
  stored_journal found;
  std::int64_t number = 1, ranks = 0;
  const auto damaged = [&](std::string_view problem) {
    return std::runtime_error(fmt::format("line {} of {} is damaged: {}", number, path, problem));
  };
  try {
    found.past.job = read_journal_header(file, path);
    for (std::string line; ++number, std::getline(file, line);) {
      if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
      const auto fields = parsed_json::parse(line, nullptr, false);
      found.is_cut_off = fields.is_discarded();
      if (found.is_cut_off && (file >> std::ws).eof()) break;
      if (found.is_cut_off) throw damaged("it is not JSON");
      const entry one = entry_in(fields);
      ranks += ranks_started_by(one);
      if (ranks - number > most_ranks_without_lines) throw damaged("it starts too many ranks");
      found.past.apply(one);
      on_entry(one);
    }
  } catch (const json::exception&) {
    throw damaged("a field is missing, or of the wrong type");
  } catch (const std::out_of_range& problem) {
    throw damaged(problem.what());
  }
  return found;
}

}  // namespace troupe::inspection
