// Each setting is defined once, in settings.cpp. Its flag of mpiexec, its environment variable, its control
// variable in the tool interface and its line in the docs all come from that.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace troupe {

enum class setting : std::uint8_t {
  failure_timeout,
  transport,
  encrypt,
  abi,
  async_progress,
  unexpected_limit,
  direct_copy,
  spin_time,
  connect_timeout,
  spares,
  checkpoint_copies,
  crash_limit,
  force_resume,
  fan_out,
  barrier_algorithm,
  bcast_algorithm,
  reduce_algorithm,
  allreduce_algorithm,
  reduce_scatter_algorithm,
  gather_algorithm,
  scatter_algorithm,
  allgather_algorithm,
  alltoall_algorithm,
};
inline constexpr std::size_t setting_count = 23;

inline constexpr int most_checkpoint_copies = 7;

struct setting_definition {
  enum class unit : std::uint8_t { choice, count, bytes, milliseconds, microseconds };

  std::string_view name;
  std::string_view meaning;
  unit measure;
  std::int64_t initial;
  std::int64_t least = 0, most = 0;
  std::span<const std::string_view> choices;
  /// Whether a rank may change its own value while it runs.
  bool is_live = false;

  [[nodiscard]] bool is_switch() const;
  [[nodiscard]] std::string flag() const;  ///< without the dashes before it
  [[nodiscard]] std::string variable() const;
  /// What a value looks like, such as "SECONDS" or "off|on".
  [[nodiscard]] std::string syntax() const;
  /// The flag, with that syntax.
  [[nodiscard]] std::string usage() const;
  /// Fails with a message that names `source`.
  [[nodiscard]] std::int64_t parse(std::string_view text, std::string_view source) const;
  [[nodiscard]] std::string spell(std::int64_t value) const;
  [[nodiscard]] bool admits(std::int64_t value) const;
};

const std::array<setting_definition, setting_count>& setting_definitions();

inline const setting_definition& definition_of(setting which) {
  return setting_definitions()[static_cast<std::size_t>(which)];
}
std::array<setting, setting_count> all_settings();

namespace detail {
extern std::array<std::int64_t, setting_count> setting_values;
}

/// This process's value: a number in the setting's unit, or the index of a choice.
inline std::int64_t& value_of(setting which) {
  return detail::setting_values[static_cast<std::size_t>(which)];
}

/// Takes the values that the environment gives. Only the first call does anything.
void load_settings();

/// The table that docs/settings.md holds.
std::string settings_as_markdown();

}  // namespace troupe
