#include "model/settings.hpp"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "model/collective_algorithms.hpp"
#include "model/error.hpp"

namespace troupe {
namespace {

using enum setting_definition::unit;

constexpr std::array<std::string_view, 2> off_on{"off", "on"};
constexpr std::array<std::string_view, 3> transports{"auto", "tcp", "ucx"};
constexpr std::array<std::string_view, 3> encryptions{"auto", "all", "control"};
constexpr std::array<std::string_view, 4> abis{"auto", "mpich", "standard", "openmpi"};
constexpr std::int64_t kibi = 1024, mebi = kibi * kibi;

constexpr setting_definition algorithm_setting(std::string_view name, std::string_view meaning,
                                               std::span<const std::string_view> algorithms) {
  return {.name = name, .meaning = meaning, .measure = choice, .initial = 0, .choices = algorithms};
}

// In the order of `setting`.
constexpr std::array<setting_definition, setting_count> definitions{{
    {.name = "failure_timeout",
     .meaning = "How long a host may be silent before it is lost. The default is 3 with --heal or --with-ft "
                "ulfm, or "
                "in a program that heals.",
     .measure = milliseconds,
     .initial = 30'000,
     .least = 100,
     .most = 1'000'000'000},
    {.name = "transport",
     .meaning = "What joins ranks of different hosts. auto is UCX where there is RDMA hardware, else TCP.",
     .measure = choice,
     .initial = 0,
     .choices = transports},
    {.name = "encrypt",
     .meaning =
         "Which messages between hosts are encrypted. auto leaves out those between ranks on one private "
         "subnet, and control all between ranks.",
     .measure = choice,
     .initial = 0,
     .choices = encryptions},
    {.name = "abi",
     .meaning = "Which of Troupe's libraries a program gets. auto gives it the one that it asks for.",
     .measure = choice,
     .initial = 0,
     .choices = abis},
    {.name = "async_progress",
     .meaning =
         "Gives each rank a thread that polls all the time, so that nonblocking collectives advance too.",
     .measure = choice,
     .initial = 0,
     .choices = off_on},
    {.name = "unexpected_limit",
     .meaning =
         "How much a rank keeps of messages that it has not asked for, before it makes their senders wait.",
     .measure = bytes,
     .initial = 64 * mebi,
     .most = mebi * mebi,
     .is_live = true},
    {.name = "direct_copy",
     .meaning = "Lets ranks of a host copy long messages straight from each other's memory.",
     .measure = choice,
     .initial = 1,
     .choices = off_on},
    {.name = "spin_time",
     .meaning = "How long a waiting rank that has a core to itself polls before it sleeps.",
     .measure = microseconds,
     .initial = 1000,
     .most = 1'000'000'000,
     .is_live = true},
    {.name = "connect_timeout",
     .meaning = "How long MPI_Comm_connect waits to be accepted.",
     .measure = milliseconds,
     .initial = 120'000,
     .most = 1'000'000'000},
    {.name = "spares",
     .meaning =
         "If not 0, troupe_heal keeps a restored copy of each rank waiting, which shortens a recovery.",
     .measure = count,
     .initial = 0,
     .most = 4096},
    {.name = "checkpoint_copies",
     .meaning = "How many other hosts hold a copy of each rank's checkpoint.",
     .measure = count,
     .initial = 1,
     .most = most_checkpoint_copies},
    {.name = "crash_limit",
     .meaning = "How many crashes in a row, with no progress between them, end a program that heals.",
     .measure = count,
     .initial = 5,
     .least = 1,
     .most = 1'000'000},
    {.name = "force_resume",
     .meaning =
         "Lets a program that heals resume from checkpoints of another program, or of other arguments.",
     .measure = choice,
     .initial = 0,
     .choices = off_on},
    {.name = "fan_out",
     .meaning = "How many hosts mpiexec tells of an event itself. In a larger job those pass it on.",
     .measure = count,
     .initial = 32,
     .least = 1,
     .most = 1 << 14},
    algorithm_setting("barrier_algorithm", "The algorithm of MPI_Barrier, where it applies.",
                      barrier_algorithms),
    algorithm_setting("bcast_algorithm", "The algorithm of MPI_Bcast, where it applies.", bcast_algorithms),
    algorithm_setting("reduce_algorithm", "The algorithm of MPI_Reduce, where it applies.",
                      reduce_algorithms),
    algorithm_setting("allreduce_algorithm", "The algorithm of MPI_Allreduce, where it applies.",
                      allreduce_algorithms),
    algorithm_setting("reduce_scatter_algorithm", "The algorithm of MPI_Reduce_scatter, where it applies.",
                      reduce_scatter_algorithms),
    algorithm_setting("gather_algorithm", "The algorithm of MPI_Gather, where it applies.",
                      gather_algorithms),
    algorithm_setting("scatter_algorithm", "The algorithm of MPI_Scatter, where it applies.",
                      scatter_algorithms),
    algorithm_setting("allgather_algorithm", "The algorithm of MPI_Allgather, where it applies.",
                      allgather_algorithms),
    algorithm_setting("alltoall_algorithm", "The algorithm of MPI_Alltoall, where it applies.",
                      alltoall_algorithms),
}};

constexpr std::array<std::int64_t, setting_count> initial_values() {
  std::array<std::int64_t, setting_count> values{};
  std::ranges::transform(definitions, values.begin(), &setting_definition::initial);
  return values;
}

bool same_word(std::string_view left, std::string_view right) {
  return left.size() == right.size() && ::strncasecmp(left.data(), right.data(), left.size()) == 0;
}

/// -1 if it is none of them.
std::int64_t parse_choice(const setting_definition& definition, std::string_view text) {
  for (std::size_t index = 0; index < definition.choices.size(); ++index) {
    if (same_word(text, definition.choices[index])) return static_cast<std::int64_t>(index);
  }
  if (!definition.is_switch()) return -1;
  for (const auto& [word, value] :
       {std::pair{"0", 0}, {"no", 0}, {"false", 0}, {"1", 1}, {"yes", 1}, {"true", 1}}) {
    if (same_word(text, word)) return value;
  }
  return -1;
}

/// What a number with this suffix is multiplied by, or 0 if the suffix does not suit.
double scale_of(setting_definition::unit measure, std::string_view suffix) {
  if (measure == microseconds || measure == count) return suffix.empty() ? 1 : 0;
  if (measure == milliseconds) return suffix.empty() || suffix == "s" ? 1000 : 0;
  double scale = 1;
  for (const std::string_view known : {"", "K", "M", "G"}) {
    if (same_word(suffix, known)) return scale;
    scale *= kibi;
  }
  return 0;
}

std::int64_t parse_amount(setting_definition::unit measure, std::string_view text) {
  double number = 0;
  const auto [rest, problem] = std::from_chars(text.begin(), text.end(), number);
  const double scale = scale_of(measure, {rest, text.end()});
  if (measure == count && number != std::floor(number)) return -1;
  const bool is_usable = problem == std::errc{} && scale > 0 && number >= 0 && number * scale < 1e18;
  return is_usable ? static_cast<std::int64_t>(std::ceil(number * scale - 1e-6)) : -1;
}

}  // namespace

constinit std::array<std::int64_t, setting_count> detail::setting_values = initial_values();

const std::array<setting_definition, setting_count>& setting_definitions() { return definitions; }

std::array<setting, setting_count> all_settings() {
  std::array<setting, setting_count> all{};
  for (std::size_t index = 0; index < setting_count; ++index) all[index] = static_cast<setting>(index);
  return all;
}

bool setting_definition::is_switch() const { return choices.data() == off_on.data(); }

std::string setting_definition::flag() const {
  std::string text(name);
  std::ranges::replace(text, '_', '-');
  return text;
}

std::string setting_definition::variable() const {
  std::string text = "TROUPE_";
  for (const char letter : name) text += static_cast<char>(std::toupper(letter));
  return text;
}

std::string setting_definition::syntax() const {
  if (measure == count) return "N";
  if (measure == bytes) return "BYTES[K|M|G]";
  if (measure != choice) return measure == milliseconds ? "SECONDS" : "MICROSECONDS";
  std::string text;
  for (const std::string_view word : choices) text.append(text.empty() ? "" : "|").append(word);
  return text;
}

std::string setting_definition::usage() const {
  return is_switch() ? fmt::format("--{}[={}]", flag(), syntax()) : fmt::format("--{} {}", flag(), syntax());
}

bool setting_definition::admits(std::int64_t value) const {
  return value >= least && value <= (measure == choice ? std::ssize(choices) - 1 : most);
}

std::int64_t setting_definition::parse(std::string_view text, std::string_view source) const {
  const std::int64_t value = measure == choice ? parse_choice(*this, text) : parse_amount(measure, text);
  if (admits(value)) return value;
  fail(error_class::arg, "{} takes {}{}, not {:?}", source, syntax(),
       measure == choice ? "" : fmt::format(" from {} to {}", spell(least), spell(most)), text);
}

std::string setting_definition::spell(std::int64_t value) const {
  if (measure == choice) return std::string(choices[value]);
  if (measure == milliseconds) return fmt::format("{}", static_cast<double>(value) / 1000);
  if (measure == bytes && value > 0 && value % mebi == 0) return fmt::format("{}M", value / mebi);
  return std::to_string(value);
}

void load_settings() {
  static bool is_loaded = false;
  if (is_loaded) return;
  for (std::size_t index = 0; index < setting_count; ++index) {
    const std::string variable = definitions[index].variable();
    const char* text = std::getenv(variable.c_str());
    if (text != nullptr && *text != '\0')
      detail::setting_values[index] = definitions[index].parse(text, variable);
  }
  is_loaded = true;
}

std::string settings_as_markdown() {
  std::string table = "| Flag | Variable | Default | Meaning |\n|---|---|---|---|\n";
  for (const setting_definition& entry : definitions) {
    std::string usage;
    for (const char letter : entry.usage()) usage += letter == '|' ? "\\|" : std::string(1, letter);
    table += fmt::format("| `{}` | `{}` | {} | {} |\n", usage, entry.variable(), entry.spell(entry.initial),
                         entry.meaning);
  }
  return table;
}

}  // namespace troupe
