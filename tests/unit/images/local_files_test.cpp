// Which files on a host's own disk a restore accepts, where the test hosts cannot tell: under another kernel.
#include "images/files/local_files.hpp"

#include <boost/test/unit_test.hpp>
#include <fstream>

#include "images/files/disks.hpp"
#include "images/files/undo.hpp"
#include "tests/support/scratch_folder.hpp"

using namespace troupe;

namespace {

struct disk_of_a_clone : test::scratch_folder {
  disk_of_a_clone() {
    std::ofstream(file) << "content";
    tracked.add({1, {{file, disk}}});
  }

  std::filesystem::path file = path / "file";
  /// The same device, UUID and folder.
  std::string disk = "other kernel" + images::disk_of(path).substr(images::disk_of(path).find(':'));
  images::local_files tracked;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(local_files)

BOOST_FIXTURE_TEST_CASE(under_another_kernel_a_file_is_known_by_its_size_and_time, disk_of_a_clone) {
  const images::process_image image{.host = "elsewhere", .local_files = tracked.survey()};
  BOOST_CHECK_NO_THROW(images::require_local_files(image));
  const auto written = last_write_time(file);
  last_write_time(file, written + std::chrono::nanoseconds(1));
  BOOST_CHECK_THROW(images::require_local_files(image), std::runtime_error);
  resize_file(file, 3);
  last_write_time(file, written);
  BOOST_CHECK_THROW(images::require_local_files(image), std::runtime_error);
  remove(file);
  BOOST_CHECK_THROW(images::require_local_files(image), std::runtime_error);
}

BOOST_FIXTURE_TEST_CASE(no_host_undoes_the_changes_of_its_clone_on_its_own_file, disk_of_a_clone) {
  BOOST_CHECK_THROW(images::undo({.stands_in = true, .records = {{file, disk, protocol::old::absent{}}}}),
                    std::runtime_error);
  BOOST_TEST(exists(file));
}

BOOST_FIXTURE_TEST_CASE(a_removed_file_is_forgotten_only_once_its_return_would_be_recorded, disk_of_a_clone) {
  const auto count_after_return = [&] {
    remove(file);
    BOOST_TEST(tracked.survey().empty());
    std::ofstream(file) << "again";
    return tracked.survey().size();
  };
  tracked.start_epoch(1);
  BOOST_TEST(count_after_return() == 1U);
  tracked.start_epoch(2);
  BOOST_TEST(count_after_return() == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
