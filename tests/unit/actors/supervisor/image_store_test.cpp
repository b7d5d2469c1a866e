#include "actors/supervisor/node/checkpoints/image_store.hpp"

#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <boost/test/unit_test.hpp>

#include "os/host.hpp"
#include "tests/support/scratch_folder.hpp"

using namespace troupe;

BOOST_AUTO_TEST_SUITE(image_store)

// A kill at any moment would otherwise leave the name behind.
BOOST_AUTO_TEST_CASE(a_nameless_file_never_has_a_name) {
  const test::scratch_folder folder;
  const os::descriptor creations(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  BOOST_REQUIRE(::inotify_add_watch(creations.get(), folder.path.c_str(), IN_CREATE) >= 0);

  const auto before = os::variable("TMPDIR");
  ::setenv("TMPDIR", folder.path.c_str(), 1);
  const os::descriptor file = supervisor::create_nameless_file();
  before ? ::setenv("TMPDIR", before->c_str(), 1) : ::unsetenv("TMPDIR");

  std::array<char, 1024> events{};
  BOOST_TEST(::read(creations.get(), events.data(), events.size()) == -1);
  struct stat facts {};
  BOOST_REQUIRE(::fstat(file.get(), &facts) == 0);
  BOOST_TEST(facts.st_mode == (S_IFREG | S_IRUSR | S_IWUSR));
}

BOOST_AUTO_TEST_SUITE_END()
