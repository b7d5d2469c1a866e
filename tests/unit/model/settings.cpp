#include "model/settings.hpp"

#include <boost/test/unit_test.hpp>
#include <fstream>
#include <iterator>

#include "model/error.hpp"

using namespace troupe;

BOOST_AUTO_TEST_SUITE(settings)

BOOST_AUTO_TEST_CASE(values_are_read_as_people_write_them) {
  BOOST_TEST(definition_of(setting::unexpected_limit).parse("1.5k", "it") == 1536);
  BOOST_TEST(definition_of(setting::failure_timeout).parse("0.3", "it") == 300);
  BOOST_TEST(definition_of(setting::transport).parse("UCX", "it") == 2);
  BOOST_TEST(definition_of(setting::direct_copy).parse("No", "it") == 0);
}

BOOST_AUTO_TEST_CASE(a_wrong_value_is_refused_by_name) {
  const auto names_its_source = [](const error& problem) {
    return std::string_view(problem.what()).starts_with("--flag takes ");
  };
  for (const setting_definition& definition : setting_definitions()) {
    for (const char* text : {"", "-1", "3x", "nan", "1e30"}) {
      BOOST_CHECK_EXCEPTION((void)definition.parse(text, "--flag"), error, names_its_source);
    }
  }
}

BOOST_AUTO_TEST_CASE(each_default_survives_being_spelt) {
  for (const setting_definition& definition : setting_definitions()) {
    BOOST_TEST(definition.parse(definition.spell(definition.initial), "it") == definition.initial);
  }
}

BOOST_AUTO_TEST_CASE(the_docs_hold_the_table_that_the_definitions_give) {
  std::ifstream page(TROUPE_SOURCE_TREE "/docs/settings.md");
  const std::string text(std::istreambuf_iterator<char>(page), {});
  BOOST_TEST(text.find(settings_as_markdown()) != std::string::npos, "it should be\n"
                                                                         << settings_as_markdown());
}

BOOST_AUTO_TEST_SUITE_END()
