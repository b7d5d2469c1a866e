#include "healing/checkpoint_files.hpp"

#include <boost/test/unit_test.hpp>

#include <fstream>

// Users keep such files, so these bytes must open in every later release.
BOOST_AUTO_TEST_CASE(a_file_of_format_1_opens) {
  using namespace std::string_view_literals;
  const auto folder =
      std::filesystem::temp_directory_path() / ("troupe-format-" + std::to_string(::getpid()));
  std::filesystem::create_directory(folder);
  std::ofstream(folder / "checkpoint-3.rank-1-of-2") << "TROUPECP\1\0\0\0\0\0\0\0"sv
                                                     << "\1\0\0\0\2\0\0\0"sv
                                                     << "\3\0\0\0\0\0\0\0\7\0\0\0\0\0\0\0"sv
                                                     << "\x16\0\0\0\0\0\0\0\xde\xda\xee\x4c\x2b\x52\x2e\x6f"sv
                                                     << "\4\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0step42"sv;
  troupe::healing::checkpoint_part part;
  const auto id = troupe::healing::checkpoint_files(folder, 1, 2).read({3, 2, 1}, part).which;
  std::filesystem::remove_all(folder);
  const auto regions = part.regions();
  BOOST_TEST_REQUIRE(regions.size() == 1U);
  const auto step = regions[0].content;
  BOOST_TEST(id.attempt == 7U);
  BOOST_TEST(std::string_view(reinterpret_cast<const char*>(step.data()), step.size()) == "42");
  BOOST_TEST((regions[0].name == "step" && regions[0].kind == troupe::healing::region::sharing::own));
}

BOOST_AUTO_TEST_CASE(shared_data_and_blocks_are_marked_in_their_names) {
  using namespace std::string_view_literals;
  using troupe::healing::region;
  std::array memory{std::byte{'x'}};
  const std::vector<region> regions{{"a", region::sharing::shared, 0, memory},
                                    {"b", region::sharing::block, 7, memory}};
  troupe::healing::checkpoint_part part;
  part.capture(regions, "not stored");
  BOOST_TEST(std::string_view(reinterpret_cast<const char*>(part.bytes().data()), part.bytes().size()) ==
             "\3\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0a\0sx\13\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0b\0b\7\0\0\0\0\0\0\0x"sv);
  BOOST_TEST((part.regions().at(1).name == "b" && part.regions().at(1).offset == 7U));
}

BOOST_AUTO_TEST_CASE(a_command_line_is_known_by_its_words) {
  using troupe::healing::command_line;
  const command_line heat = command_line::of({"/opt/heat", "a b"});
  BOOST_TEST(heat.text == "heat 'a b'");
  // Checkpoints hold it. It is XXH3-64 of the words, each with a null after it.
  BOOST_TEST(heat.digest == 0xd1df4ed74a955beeU);
  BOOST_TEST(heat.digest != command_line::of({"heat", "a", "b"}).digest);
}
