#include <filesystem>
#include <fstream>
#include <iterator>

#include "tests/fuzz/target.hpp"

namespace troupe::fuzz {

inputs known_inputs(const std::string& name) {
  inputs all = targets().at(name).seeds();
  std::error_code none;
  for (const auto& found : std::filesystem::directory_iterator(TROUPE_FOUND_INPUTS "/" + name, none)) {
    std::ifstream file(found.path(), std::ios::binary);
    all.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }
  return all;
}

}  // namespace troupe::fuzz
