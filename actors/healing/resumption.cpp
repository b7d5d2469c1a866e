#include "actors/healing/resumption.hpp"

#include "actors/collective/construction.hpp"

namespace troupe::healing {
namespace {

struct reading {
  archive::label found;  ///< with the number 0 if the file is missing or refused
  std::uint64_t refusals;
};

}  // namespace

std::uint64_t find_whole_checkpoint(communicator& seats, const archive& files, snapshot& part) {
  auto [numbers, refusals] = files.list();
  for (const std::string& refusal : refusals) fmt::print(stderr, "troupe: {}\n", refusal);
  for (;;) {
    const auto newest = gather_from_everyone(seats, numbers.empty() ? 0 : numbers.back());
    const std::uint64_t candidate = std::ranges::max(newest);
    reading own{};
    if (candidate > 0 && newest[seats.position()] == candidate) try {
        numbers.pop_back();
        own.found = files.load(candidate, part);
      } catch (const error& refusal) {
        fmt::print(stderr, "troupe: {}\n", refusals.emplace_back(refusal.what()));
      }
    own.refusals = refusals.size();
    const auto all = gather_from_everyone(seats, own);
    if (own.found.number > 0 && std::ranges::count(all, own.found, &reading::found) == std::ssize(all))
      return candidate;
    if (candidate > 0) continue;
    const auto refuser = std::ranges::find_if(all, [](const reading& each) { return each.refusals > 0; });
    if (refuser == all.end()) return 0;
    fail(error_class::io, "there is no whole checkpoint to resume from, and {}",
         refusals.empty() ? fmt::format("rank {} has refused a file", refuser - all.begin()) : refusals[0]);
  }
}

}  // namespace troupe::healing
