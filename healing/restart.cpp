#include "healing/restart.hpp"

#include "healing/gather.hpp"
#include "os/text.hpp"

namespace troupe::healing {
namespace {

/// What a rank has of one file.
struct file_check {
  checkpoint_files::checkpoint_id found;  ///< with the number 0 if the file is refused
  std::int32_t rank;
  bool is_committed, is_foreign;
  std::array<char, 2> padding;
};

/// The number of a checkpoint, and that of its ranks.
using checkpoint_name = std::array<std::uint64_t, 2>;

checkpoint_name checkpoint_of(const checkpoint_files::entry& file) {
  return {file.number, static_cast<std::uint64_t>(file.ranks)};
}

/// The first rank whose file is missing, refused or from another attempt than the rest.
std::optional<int> first_gap(std::vector<file_check> all, int ranks) {
  std::ranges::sort(all, {}, &file_check::rank);
  for (int rank = 0; rank < ranks; ++rank) {
    if (rank == std::ssize(all) || all[rank].rank != rank || all[rank].found.number == 0 ||
        all[rank].found != all[0].found)
      return rank;
  }
  return std::nullopt;
}

class checkpoint_search {
public:
  checkpoint_search(communicator& ranks, const checkpoint_files& files,
                    const std::optional<command_line>& owner)
      : ranks_(ranks), files_(files), owner_(owner), unread_(files.list()) {
    if (!unread_.refusal.empty()) refuse(unread_.refusal);
  }

  stored_checkpoint run() {
    for (;;) {
      const auto& own = unread_.files;
      const auto name = std::ranges::max(
          gather_from_everyone(ranks_, own.empty() ? checkpoint_name{} : checkpoint_of(own.back())));
      if (name[0] == 0) return require_no_earlier_files(), stored_checkpoint{};
      stored_checkpoint candidate{name[0], static_cast<int>(name[1])};
      std::vector<file_check> all;
      for (const auto& some : gather_lists(ranks_, read(name, candidate.parts)))
        all.insert(all.end(), some.begin(), some.end());
      // Resuming from an older checkpoint of this command would overwrite the other command's.
      if (std::ranges::any_of(all, &file_check::is_foreign)) fail_for_foreign_files();
      const auto gap = first_gap(all, candidate.ranks);
      if (!gap) return candidate;
      if (gap_.empty() && std::ranges::any_of(all, &file_check::is_committed))
        gap_ = fmt::format("checkpoint {} lacks the file of rank {}", candidate.number, *gap);
    }
  }

private:
  std::vector<file_check> read(checkpoint_name name, std::vector<checkpoint_part>& parts) {
    // By rank. A file with its final name hides a draft.
    std::map<int, checkpoint_files::entry> wanted;
    for (auto& own = unread_.files; !own.empty() && checkpoint_of(own.back()) == name; own.pop_back())
      wanted.insert_or_assign(own.back().rank, own.back());
    std::vector<file_check> checks;
    checks.reserve(wanted.size());
    for (const auto& [rank, file] : wanted) checks.push_back(read(file, parts.emplace_back()));
    return checks;
  }

  file_check read(const checkpoint_files::entry& file, checkpoint_part& part) {
    file_check own{.rank = file.rank, .is_committed = !file.is_draft};
    try {
      const auto [which, writer] = files_.read(file, part);
      own.found = which;
      own.is_foreign = owner_ && writer && writer->digest != owner_->digest;
      if (own.is_foreign) writer_ = writer->text;
    } catch (const error& refusal) {
      // A draft may have been cut short by a kill.
      if (own.is_committed) refuse(refusal.what());
    }
    return own;
  }

  void refuse(std::string refusal) {
    fmt::print(stderr, "troupe: {}\n", refusal);
    if (refusal_.empty()) refusal_ = std::move(refusal);
  }

  [[noreturn]] void fail_for_foreign_files() const {
    fail(error_class::io,
         "the checkpoints in {} were written by {}, and this is `{}`. Give this job its own directory, or "
         "--force-resume to go on from them",
         directory(), writer_.empty() ? "another command" : fmt::format("`{}`", os::printable(writer_)),
         os::printable(owner_.value_or(command_line{}).text));
  }

  void require_no_earlier_files() const {
    const auto all = gather_from_everyone(ranks_, refusal_.empty() ? 0 : 1);
    const auto refuser = std::ranges::find(all, 1);
    std::string cause = refusal_;
    if (cause.empty())
      cause = refuser != all.end() ? fmt::format("rank {} has refused a file", refuser - all.begin()) : gap_;
    if (!cause.empty())
      fail(error_class::io, "there is no whole checkpoint in {} to resume from, and {}", directory(), cause);
  }

  [[nodiscard]] std::string directory() const { return os::printable(files_.directory().string()); }

  communicator& ranks_;
  const checkpoint_files& files_;
  const std::optional<command_line>& owner_;
  checkpoint_files::listing unread_;
  std::string refusal_, gap_, writer_;
};

}  // namespace

stored_checkpoint find_whole_checkpoint(communicator& ranks, const checkpoint_files& files,
                                        const std::optional<command_line>& owner) {
  return checkpoint_search(ranks, files, owner).run();
}

}  // namespace troupe::healing
