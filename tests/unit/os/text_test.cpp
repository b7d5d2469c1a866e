#include "os/text.hpp"

#include <boost/test/unit_test.hpp>
#include <random>

using namespace troupe;

BOOST_AUTO_TEST_SUITE(shell_words)

BOOST_AUTO_TEST_CASE(a_command_is_split_as_a_shell_splits_it) {
  const std::pair<std::string, std::vector<std::string>> cases[] = {
      {" a\tb\r\n", {"a", "b"}},
      {R"("it's here" 'a "b"')", {"it's here", R"(a "b")"}},
      {R"(a '' "" b"c d"'e')", {"a", "", "", "bc de"}},
      {R"('a\d' "a\d" a\d a\ b \n)", {R"(a\d)", R"(a\d)", "ad", "a b", "n"}},
      {R"("\"\\\$" '\' end\)", {R"("\$)", R"(\)", R"(end\)"}},
      {"$HOME * ~", {"$HOME", "*", "~"}},
      {"a#b '#' \\# # it's a comment\nc #", {"a#b", "#", "#", "c"}}};
  for (const auto& [command, words] : cases)
    BOOST_TEST(os::shell_split(command) == words, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(an_open_quote_is_refused) {
  for (const char* command : {"it's", R"(a "b)", R"("a\")", R"('a")"})
    BOOST_CHECK_THROW(os::shell_split(command), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(quoted_words_come_back) {
  constexpr std::string_view letters = "a '\"\\#$\n\t";
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    std::vector<std::string> words(random() % 4);
    std::string command;
    for (std::string& word : words) {
      for (auto left = random() % 6; left > 0; --left) word += letters[random() % letters.size()];
      command += os::shell_quote(word) + " ";
    }
    BOOST_TEST(os::shell_split(command) == words, command);
  }
}

BOOST_AUTO_TEST_SUITE_END()
