// What libFuzzer calls. It leaves arguments with two dashes to us:
//
//   fuzzer                                          lists the targets
//   fuzzer --target=NAME [FLAG...] CORPUS|INPUT     a corpus, which is a folder, is given the known inputs
#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "tests/fuzz/target.hpp"

namespace troupe::fuzz {
namespace {

const target* chosen = nullptr;

void sow(const std::string& name, const std::filesystem::path& corpus) {
  for (int number = 0; const std::string& input : known_inputs(name))
    std::ofstream(corpus / fmt::format("known-{}", number++), std::ios::binary) << input;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  const std::vector<std::string> words(*arguments + 1, *arguments + *count);
  for (const auto& [name, target] : targets()) {
    if (words.empty() || words.front() != "--target=" + name) continue;
    chosen = &target;
    if (std::filesystem::is_directory(words.back())) sow(name, words.back());
    return 0;
  }
  for (const auto& [name, target] : targets()) fmt::print("{}\n", name);
  std::exit(words.empty() ? EXIT_SUCCESS : EXIT_FAILURE);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  chosen->check({reinterpret_cast<const char*>(bytes), size});
  return 0;
}

}  // namespace troupe::fuzz
