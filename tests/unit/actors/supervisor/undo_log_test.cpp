// What the undo log gives back, and in which order.
#include "actors/supervisor/job/checkpoints/undo_log.hpp"

#include <fmt/core.h>

#include <boost/test/unit_test.hpp>
#include <fstream>

#include "tests/support/scratch_folder.hpp"

using namespace troupe;
using supervisor::undo_log;

namespace {

protocol::files_changing creation_of(const std::string& path, protocol::attempt_number epoch = 1) {
  return {epoch, {{path, "", protocol::old::absent{}}}};
}

protocol::file_record file_of_size(std::uint64_t size) {
  return {"f", "", protocol::old::regular_file{size}};
}

protocol::file_record saved_bytes(std::uint64_t offset, std::size_t size) {
  return {"f", "", protocol::old::bytes{offset, std::string(size, 'x')}};
}

/// Such as "a: f>=10; a: f f; ".
std::string steps_of(undo_log& log) {
  std::string text;
  log.begin_undo();
  while (const auto step = log.next_undo_step()) {
    text += step->host + ":";
    for (const auto& [path, size, disk] : step->required) text += fmt::format(" {}>={}", path, size);
    for (const auto& record : step->records) text += " " + record.path;
    text += "; ";
  }
  return text;
}

/// Two entries of the same size, in one file.
struct stored_undo_log : test::scratch_folder {
  stored_undo_log() {
    undo_log log(path, 1);
    log.append("a", creation_of("1"));
    log.append("a", creation_of("2"));
  }

  void damage(std::uintmax_t offset) const {
    std::fstream(file).seekp(static_cast<std::streamoff>(offset)).put('!');
  }
  [[nodiscard]] std::string steps(protocol::attempt_number first_epoch = 1) const {
    undo_log log(path, first_epoch);
    return steps_of(log);
  }

  std::filesystem::path file = path / "1.undo";
};

}  // namespace

BOOST_AUTO_TEST_SUITE(undo_logs)

BOOST_AUTO_TEST_CASE(the_latest_change_comes_first_and_all_can_come_again) {
  undo_log log("", 1);
  log.append("a", creation_of("1"));
  log.append("b", creation_of("3", 2));
  log.append("b", creation_of("2"));
  BOOST_TEST(steps_of(log) == "b: 3; b: 2; a: 1; ");
  BOOST_TEST(steps_of(log) == "b: 3; b: 2; a: 1; ");
}

BOOST_AUTO_TEST_CASE(changes_from_before_a_checkpoint_are_dropped_even_if_they_come_late) {
  undo_log log("", 1);
  log.append("a", creation_of("old"));
  log.append("a", creation_of("new", 2));
  log.drop_before(2);
  log.append("b", creation_of("late"));
  BOOST_TEST(steps_of(log) == "a: new; ");
}

BOOST_AUTO_TEST_CASE(a_file_must_still_have_the_bytes_that_no_record_has) {
  undo_log log("", 1);
  log.append("a", {1, {file_of_size(30)}});
  BOOST_TEST(steps_of(log) == "a: f>=30; a: f; ");
  log.append("a", {1, {saved_bytes(0, 10), saved_bytes(20, 10)}});
  BOOST_TEST(steps_of(log) == "a: f>=20; a: f f; a: f; ");
  log.append("a", {1, {saved_bytes(10, 10)}});
  BOOST_TEST(steps_of(log) == "a: f; a: f f; a: f; ");
}

BOOST_AUTO_TEST_CASE(what_another_host_has_appended_is_not_required) {
  undo_log log("", 1);
  log.append("a", {1, {file_of_size(30)}});
  log.append("b", {1, {file_of_size(50)}});
  BOOST_TEST(steps_of(log) == "b: f>=30; a: f>=30; b: f; a: f; ");
}

BOOST_AUTO_TEST_CASE(a_change_that_cannot_be_undone_comes_before_all_others) {
  undo_log log("", 1);
  log.append("a", {1, {{"lost", "", protocol::old::unknown{"why"}}}});
  log.append("a", creation_of("later"));
  BOOST_TEST(steps_of(log).starts_with("a: lost; "));
}

BOOST_AUTO_TEST_CASE(a_parent_that_any_host_had_changed_before_is_first_made_a_directory) {
  undo_log log("", 1);
  log.append("b", creation_of("/x/y/early"));
  log.append("a", creation_of("/x/y"));
  log.append("b", creation_of("/x/y/late"));
  BOOST_TEST(steps_of(log) == "b: /x/y/late /x/y; a: /x/y; b: /x/y/early; ");
}

BOOST_FIXTURE_TEST_CASE(a_stored_log_opens_from_the_given_epoch, stored_undo_log) {
  undo_log(path, 1).append("b", creation_of("3", 2));
  BOOST_TEST(steps() == "b: 3; a: 2; a: 1; ");
  BOOST_TEST(steps(2) == "b: 3; ");
}

BOOST_FIXTURE_TEST_CASE(a_torn_last_entry_is_left_out, stored_undo_log) {
  const std::uintmax_t whole = file_size(file);
  damage(whole - 1);
  for (std::uintmax_t size = whole; size >= whole / 2; --size) {
    resize_file(file, size);
    BOOST_TEST(steps() == "a: 1; ");
  }
}

BOOST_FIXTURE_TEST_CASE(damage_to_an_earlier_entry_is_refused, stored_undo_log) {
  copy_file(file, path / "whole");
  for (std::uintmax_t offset = 0; offset < file_size(file) / 2; ++offset) {
    copy_file(path / "whole", file, std::filesystem::copy_options::overwrite_existing);
    damage(offset);
    BOOST_TEST_CONTEXT("byte " << offset) { BOOST_CHECK_THROW(std::ignore = steps(), std::runtime_error); }
  }
}

BOOST_FIXTURE_TEST_CASE(a_replaced_supervisor_does_not_disturb_the_undo_log_of_the_next, stored_undo_log) {
  undo_log replaced(path, 1), next(path, 1, 1);
  next.append("b", creation_of("4"));
  next.append("a", creation_of("3"));
  replaced.append("a", creation_of("3"));
  replaced.append("c", creation_of("5", 2));
  next.append("c", creation_of("5", 2));
  BOOST_TEST(steps_of(next) == "c: 5; a: 3; b: 4; a: 2; a: 1; ");
  BOOST_TEST(steps() == "c: 5; c: 5; a: 3; b: 4; a: 3; a: 2; a: 1; ");
}

BOOST_AUTO_TEST_SUITE_END()
