// Each input is tried as a checkpoint's file, as the regions inside one, which its checksum would keep a
// fuzzer from, and as the name of a file in the folder.
#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <climits>

#include "healing/checkpoint_files.hpp"
#include "model/error.hpp"
#include "os/io/stream.hpp"
#include "os/system_error.hpp"
#include "tests/fuzz/target.hpp"

namespace troupe::fuzz::checkpoints {
namespace {

constexpr std::uint64_t number = 3;

std::string name_of(std::uint64_t which) { return fmt::format("checkpoint-{}.rank-1-of-2", which); }

struct scratch_directory {
  std::filesystem::path folder = std::filesystem::temp_directory_path() / "troupe-checkpoints-XXXXXX";
  healing::checkpoint_files files{make_folder(), 1, 2};

  ~scratch_directory() {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  std::filesystem::path make_folder() {
    std::string name = folder;
    if (::mkdtemp(name.data()) == nullptr) os::throw_errno("cannot make a folder");
    return folder = name;
  }
};

/// A file in the directory for as long as this lives. It is a link to memory, so the disk does not slow the
/// fuzzer.
class temporary_file {
public:
  temporary_file(std::filesystem::path path, std::string_view content)
      : path_(std::move(path)), content_(os::file_holding(content)) {
    std::filesystem::create_symlink(fmt::format("/proc/self/fd/{}", content_.get()), path_);
  }
  temporary_file(const temporary_file&) = delete;
  ~temporary_file() { ::unlink(path_.c_str()); }

private:
  std::filesystem::path path_;
  os::descriptor content_;
};

std::string_view text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

bool is_accepted(const scratch_directory& scratch, std::string_view content,
                 healing::checkpoint_part& part) try {
  const temporary_file file(scratch.folder / name_of(number), content);
  return scratch.files.read(scratch.files.own(number), part).which.number == number;
} catch (const error& refusal) {
  require_one_short_line(refusal);
  return false;
}

void check_file(const scratch_directory& scratch, std::string_view input, healing::checkpoint_part& part) {
  if (!is_accepted(scratch, input, part)) return;
  require(input.ends_with(text_of(part.bytes())), "a file's content is loaded as it is");
  for (std::size_t place = 0; place < input.size(); ++place) {
    std::string damaged(input);
    damaged[place] ^= 1;
    require(!is_accepted(scratch, damaged, part), "a file with any byte changed is refused");
  }
}

void check_regions(std::string_view input, healing::checkpoint_part& part) {
  part.resize(input.size());
  input.copy(reinterpret_cast<char*>(part.bytes().data()), input.size());
  for (const healing::region& found : part.regions()) {
    // The block is mapped in whole pages, so no sanitizer would see a region that ends beyond it.
    const std::size_t offset = found.content.data() - part.bytes().data();
    require(offset <= input.size() && found.content.size() <= input.size() - offset,
            "a region is inside its block");
    require(input.substr(0, offset).find(found.name) != input.npos, "a region follows its name");
  }
}

void check_name(const scratch_directory& scratch, std::string_view name) {
  if (!name.starts_with('c') || name.size() > NAME_MAX || name.find_first_of({"/\0", 2}) != name.npos) return;
  const temporary_file file(scratch.folder / name, "");
  for (const auto listed : scratch.files.list().files)
    require(scratch.files.path_of(listed) == scratch.folder / name,
            "a listed checkpoint is there to be loaded");
}

void check(std::string_view input) {
  static const scratch_directory scratch;
  static healing::checkpoint_part part;
  check_file(scratch, input, part);
  check_regions(input, part);
  check_name(scratch, input);
}

inputs seeds() {
  std::array<std::byte, 24> memory{std::byte{42}};
  healing::checkpoint_part part;
  using enum healing::region::sharing;
  const std::vector<healing::region> regions{{"step", shared, 0, std::span(memory).first(4)},
                                             {"seed", own, 0, std::span(memory).first(2)},
                                             {"grid", block, 48, memory}};
  part.capture(regions, "");
  scratch_directory scratch;
  scratch.files.write({number, 7}, {11, "heat 3000"}, part);
  scratch.files.commit(number);
  const os::descriptor file(::open((scratch.folder / name_of(number)).c_str(), O_RDONLY | O_CLOEXEC));
  return {os::read_all(file.get()), std::string(text_of(part.bytes())), name_of(12), name_of(1) + ".new"};
}

const enrolment enrolled("checkpoints", {check, seeds});

}  // namespace
}  // namespace troupe::fuzz::checkpoints
