// Numbers, times and sets of ranks, as they stand in a sentence.
#pragma once

#include <string_view>

#include "inspection/journal/entry.hpp"

namespace troupe::inspection {

/// Such as "1 rank" or "3 ranks".
std::string counted(std::int64_t count, std::string_view noun);
/// Such as "a, b and c".
std::string listed(const std::vector<std::string>& parts);
/// Such as "0-3,7" or "0-998 by 2". A long list ends with how many more there are.
std::string ranges_of(std::vector<std::int32_t> numbers);
using troupe::name_of;
/// Such as "ranks 0-3 and rank 0 of world 2".
std::string name_of(const std::vector<label>& some);
/// Such as "2.5 s" or "3 min 10 s".
std::string span_of(double seconds);
/// Such as "checkpoint 3", or for 0 "the start".
std::string name_of_checkpoint(std::uint32_t number);
/// Such as "80.5 MiB in 120 ms, with the ranks stopped for 9 ms".
std::string describe_cost(const entry_kind::checkpointed& taken);
/// The words, quoted for a shell.
std::string command_line(const std::vector<std::string>& words);

}  // namespace troupe::inspection
