// What can be read of a job on the test hosts' network.
#include "tests/support/cluster.hpp"

using namespace troupe::test;
using boost::unit_test::precondition;

namespace {

/// `seen COMMAND...` says which of the marked words cross node1's interface while the command runs. The
/// program `marked` sends one, and keeps another in its memory until there has been a checkpoint.
const std::string tap_tools = R"--(cd /run/cluster
  cat >tap.py <<'END'
import re, socket, subprocess, sys
tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3))
tap.setsockopt(socket.SOL_SOCKET, 33, 1 << 28)  # SO_RCVBUFFORCE
tap.bind(("eth0", 0))
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
tap.setblocking(False)
words = set()
try:
    while True:
        words.update(re.findall(rb"marked-([a-z]+)\.", tap.recv(1 << 17)))
except BlockingIOError:
    print(status, *sorted(word.decode() for word in words))
END
  cat >marked.c <<'END'
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static char kept[1 << 16];
int main(int count, char** words) {
  MPI_Init(0, 0);
  for (int at = 0; at < 60000; at += 100) sprintf(kept + at, "marked-%s.", "memory");
  char text[32] = "";
  sprintf(text, "marked-%s.", "message");
  for (int round = 0; round < 100; ++round) MPI_Allreduce(MPI_IN_PLACE, text, 32, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
  printf("marked-%s.\n", "output");
  while (count > 1 && access(words[1], F_OK) != 0) usleep(1000);
  return MPI_Finalize();
}
END
  mpicc marked.c -o marked
  seen() { WORD=marked-environment. python3 tap.py "$@"; }
  go_public() { for host in 1 2; do ssh node$host ip address add 198.51.100.$host/24 dev eth0; done; }
)--";

ending play_tapped(const std::string& script) { return run(on_hosts(2, tap_tools + script)); }

}  // namespace

BOOST_AUTO_TEST_SUITE(encryption, *precondition(hosts_allowed{}))

BOOST_AUTO_TEST_CASE(only_messages_on_a_private_subnet_can_be_read_unless_asked_otherwise) {
  const ending result = play_tapped(R"(
    seen mpiexec -H node1,node2 ./marked
    seen mpiexec -H node1,node2 --encrypt all ./marked
    go_public
    seen mpiexec -H node1,node2 --interface 198.51.100.0/24 ./marked
    seen mpiexec -H node1,node2 --interface 198.51.100.0/24 --encrypt control ./marked)");
  BOOST_TEST(result.out == "0 message\n0\n0\n0 message\n", result);
}

BOOST_AUTO_TEST_CASE(the_copies_of_a_checkpoint_cannot_be_read) {
  const ending result = play_tapped(R"(
    (until grep -qs '"checkpointed"' journal; do sleep 0.05; done; touch done) &
    seen mpiexec -H node1,node2 --heal --checkpoint-every 0.1 --journal journal ./marked done)");
  BOOST_TEST(result.out == "0 message\n", result);
}

BOOST_AUTO_TEST_CASE(ucx_is_refused_where_messages_must_be_encrypted) {
  const ending result = play_tapped(R"(
    seen mpiexec -H node1,node2 --transport ucx --encrypt all ./marked
    go_public
    seen mpiexec -H node1,node2 --transport ucx --interface 198.51.100.0/24 ./marked)");
  BOOST_TEST(result.out == "1\n1\n", result);
  BOOST_TEST(contains(result.err, "--encrypt all needs the transport tcp"), result);
  BOOST_TEST(contains(result.err, "it cannot encrypt, and they share no private subnet"), result);
}

BOOST_AUTO_TEST_CASE(a_launcher_that_does_not_encrypt_is_given_nothing_readable) {
  const ending result = play_tapped(R"(
    for name in rsh trusted; do
      printf '#!/bin/sh\ntee %s.input | ssh "$@"\n' $name >$name && chmod +x $name
      WORD=marked-environment mpiexec --launcher-exec ./$name -H node2 printenv WORD
    done
    grep -l marked-environment ./*.input)");
  BOOST_TEST(result.out == "marked-environment\nmarked-environment\n./trusted.input\n", result);
}

BOOST_AUTO_TEST_SUITE_END()
