/* Spawning, ports and names. Children run the scenario of their parents, and know that they are children. */
#include <dirent.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "scenario.h"

#define SELF MPI_COMM_SELF

static MPI_Comm parent(void) {
  MPI_Comm family = MPI_COMM_NULL;
  OK(MPI_Comm_get_parent(&family));
  if (family != MPI_COMM_NULL) OK(MPI_Comm_set_errhandler(family, MPI_ERRORS_RETURN));
  return family;
}

static int try_spawn(const char* command, int count, const char* key, const char* value, MPI_Comm comm,
                     MPI_Comm* family, int* codes) {
  MPI_Info hints = MPI_INFO_NULL;
  OK(MPI_Info_create(&hints));
  if (key) OK(MPI_Info_set(hints, key, value));
  const int code = MPI_Comm_spawn(command, arguments + 1, count, hints, 0, comm, family, codes);
  OK(MPI_Info_free(&hints));
  return code;
}

/* Gives both parents and children their intercommunicator. */
static MPI_Comm family_with(int count, const char* key, const char* value) {
  MPI_Comm family = parent();
  if (family == MPI_COMM_NULL)
    OK(try_spawn(arguments[0], count, key, value, WORLD, &family, MPI_ERRCODES_IGNORE));
  return family;
}

static int remote_size(MPI_Comm comm) {
  int count = 0;
  OK(MPI_Comm_remote_size(comm, &count));
  return count;
}

static void count_and_disconnect(MPI_Comm* both, int expected) {
  MPI_Comm merged = MPI_COMM_NULL;
  int count = 1;
  OK(MPI_Intercomm_merge(*both, 0, &merged));
  OK(MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, merged));
  EQUAL(count, expected);
  OK(MPI_Comm_free(&merged));
  OK(MPI_Comm_disconnect(both));
  CHECK(*both == MPI_COMM_NULL);
}

static int attribute(int key) {
  int *value = NULL, found = 0;
  OK(MPI_Comm_get_attr(WORLD, key, &value, &found));
  return found ? *value : -1;
}

static bool is_on(const char* host) {
  char name[MPI_MAX_PROCESSOR_NAME];
  int length = 0;
  OK(MPI_Get_processor_name(name, &length));
  return strcmp(name, host) == 0;
}

/* -- Spawning -------------------------------------------------------------------------------------------- */

SCENARIO(children_join_their_parents, .ranks = 2, .deaths = -3, .networked = true) {
  MPI_Comm family = family_with(3, NULL, NULL);
  count_and_disconnect(&family, size + remote_size(family));
  CHECK(parent() == MPI_COMM_NULL);
}

SCENARIO(spawns_nest_and_overlap, .ranks = 2, .deaths = -6, .networked = true) {
  const char* const inherited = getenv("GENERATION");
  const int generation = inherited ? atoi(inherited) : 0;
  MPI_Comm above = parent(), below = MPI_COMM_NULL;
  if (generation < 3) {
    char next[32];
    snprintf(next, sizeof next, "OTHER=1\r\nGENERATION=%d", generation + 1);
    OK(try_spawn(arguments[0], 1, "env", next, SELF, &below, MPI_ERRCODES_IGNORE));
    count_and_disconnect(&below, 2);
  }
  if (generation > 0) count_and_disconnect(&above, 2);
}

SCENARIO(each_command_has_its_own_keys, .ranks = 1, .deaths = -3, .flags = "-H localhost:3") {
  MPI_Comm family = MPI_COMM_NULL;
  OK(MPI_Comm_get_parent(&family));
  if (family == MPI_COMM_NULL) {
    char* const folder = strdup(arguments[0]);
    char* const name = strrchr(folder, '/');
    *name = '\0';
    char* commands[] = {name + 1, arguments[0]};
    char** words[] = {arguments + 1, arguments + 1};
    const int counts[] = {4, 1};
    int codes[5] = {-1, -1, -1, -1, -1};
    MPI_Info hints[] = {MPI_INFO_NULL, MPI_INFO_NULL};
    OK(MPI_Info_create(hints));
    OK(MPI_Info_set(hints[0], "path", folder));
    OK(MPI_Info_set(hints[0], "wdir", "/"));
    OK(MPI_Info_set(hints[0], "soft", "0:4:2"));
    OK(MPI_Info_set(hints[0], "mpi_initial_errhandler", "MPI_ERRORS_RETURN"));
    OK(MPI_Comm_spawn_multiple(2, commands, words, counts, hints, 0, WORLD, &family, codes));
    for (int child = 0; child < 5; ++child) EQUAL(codes[child], child / 2 == 1 ? MPI_ERR_SPAWN : MPI_SUCCESS);
    OK(MPI_Info_free(hints));
    free(folder);
  } else {
    char folder[8];
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    OK(MPI_Comm_get_errhandler(family, &handler));
    CHECK(handler == (rank < 2 ? MPI_ERRORS_RETURN : MPI_ERRORS_ARE_FATAL));
    CHECK(rank == 2 || (getcwd(folder, sizeof folder) && strcmp(folder, "/") == 0));
    EQUAL(attribute(MPI_APPNUM), rank / 2);
  }
  EQUAL(attribute(MPI_UNIVERSE_SIZE), size == 1 ? 3 : 4); /* the children overfill the slots */
  count_and_disconnect(&family, 4);
}

static void expect_refusal(const char* command, const char* key, const char* value, const char* cause) {
  MPI_Comm family = WORLD;
  int codes[2] = {0, 0}, length = 0;
  char text[MPI_MAX_ERROR_STRING];
  EQUAL(try_spawn(command, 2, key, value, WORLD, &family, codes), MPI_ERR_SPAWN);
  CHECK(family == MPI_COMM_NULL && codes[0] == MPI_ERR_SPAWN && codes[1] == MPI_ERR_SPAWN);
  OK(MPI_Error_string(MPI_ERR_SPAWN, text, &length));
  check(strstr(text, cause) != NULL, text, __FILE__, __LINE__);
}

SCENARIO(bad_spawns_fail_everywhere, .ranks = 3, .deaths = -1, .networked = true, .flags = "--with-ft no") {
  if (parent() == MPI_COMM_NULL) {
    MPI_Comm none = MPI_COMM_NULL;
    expect_refusal("no-such-program", NULL, NULL, "cannot find the program no-such-program");
    expect_refusal("false", NULL, NULL, "exited with status 1 before MPI_Init");
    expect_refusal("true", NULL, NULL, "exited with status 0 before MPI_Init");
    expect_refusal("true", "wdir", "/no/such", "cannot find the directory /no/such");
    expect_refusal("true", "host", "nowhere", "nowhere is not one of the job's hosts");
    expect_refusal("true", "hostfile", "/no/such", "cannot read the host file /no/such");
    expect_refusal("true", "soft", "1:x", "soft: '1:x'");
    expect_refusal("true", "env", "A", "env: 'A'");
    EQUAL(try_spawn("true", -1, NULL, NULL, WORLD, &none, MPI_ERRCODES_IGNORE), MPI_ERR_ARG);
    EQUAL(try_spawn(NULL, 1, NULL, NULL, WORLD, &none, MPI_ERRCODES_IGNORE), MPI_ERR_ARG);
  }
  MPI_Comm family = family_with(1, NULL, NULL);
  count_and_disconnect(&family, 4);
}

SCENARIO(a_failed_spawn_stops_the_children_that_started, .ranks = 1) {
  if (parent() != MPI_COMM_NULL) pause();
  char* commands[] = {arguments[0], "sleep"};
  char* briefly[] = {"0.1", NULL};
  char** words[] = {arguments + 1, briefly};
  const int counts[] = {2, 1};
  const MPI_Info hints[] = {MPI_INFO_NULL, MPI_INFO_NULL};
  MPI_Comm family = MPI_COMM_NULL;
  EQUAL(MPI_Comm_spawn_multiple(2, commands, words, counts, hints, 0, WORLD, &family, MPI_ERRCODES_IGNORE),
        MPI_ERR_SPAWN);
}

SCENARIO(a_dead_parent_fails_the_spawn, .ranks = 3, .deaths = 1, .networked = true) {
  MPI_Comm family = MPI_COMM_NULL;
  if (rank == 2) die();
  EQUAL(try_spawn(arguments[0], 1, NULL, NULL, WORLD, &family, MPI_ERRCODES_IGNORE), MPIX_ERR_PROC_FAILED);
}

SCENARIO(an_abort_of_children_frees_their_slots, .ranks = 1,
         .flags = "-H localhost:3 --map-by slot:nooversubscribe") {
  if (parent() != MPI_COMM_NULL) {
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, parent(), MPI_STATUS_IGNORE);
    MPI_Abort(WORLD, 7);
  }
  for (int round = 0; round < 3; ++round) {
    MPI_Comm family = family_with(2, NULL, NULL);
    expect_refusal("true", NULL, NULL, "do not fit in 0 free slots");
    OK(MPI_Send(NULL, 0, MPI_INT, 0, 0, family));
    for (int child = 0; child < 2; ++child)
      EQUAL(MPI_Recv(NULL, 0, MPI_INT, child, 0, family, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    OK(MPI_Comm_disconnect(&family));
  }
}

/* For a job that starts on node1 alone. There is a node2, and no node3. */
SCENARIO(hosts_are_added_and_avoided, .by_hand = true) {
  MPI_Comm family = parent();
  if (family != MPI_COMM_NULL) {
    int on_node2 = is_on("node2");
    OK(MPI_Send(&on_node2, 1, MPI_INT, 0, 0, family));
    OK(MPI_Comm_disconnect(&family));
    return;
  }
  const char* const hints[][2] = {{"add-host", "node2:2"}, {"host", "localhost"}, {"host", "NODE2"}};
  for (int round = 0; round < 3; ++round) {
    int on_node2 = -1;
    family = family_with(1, hints[round][0], hints[round][1]);
    OK(MPI_Recv(&on_node2, 1, MPI_INT, 0, 0, family, MPI_STATUS_IGNORE));
    EQUAL(on_node2, round != 1);
    OK(MPI_Comm_disconnect(&family));
    if (round == 0) expect_refusal("true", "add-host", "node3", "cannot start on node3");
  }
  expect_refusal("true", "host", "node3", "the host node3 is lost");
}

SCENARIO(a_parent_dies_and_leaves_children, .by_hand = true) {
  MPI_Comm family = family_with(2, NULL, NULL);
  OK(MPI_Barrier(family));
  if (parent() == MPI_COMM_NULL) die();
  pause();
}

/* -- Ports and names ------------------------------------------------------------------------------------- */

static MPI_Comm serve(const char* service, MPI_Comm comm) {
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Comm both = MPI_COMM_NULL;
  if (rank_in(comm) == 0) {
    OK(MPI_Open_port(MPI_INFO_NULL, port));
    OK(MPI_Publish_name(service, MPI_INFO_NULL, port));
  }
  OK(MPI_Comm_accept(port, MPI_INFO_NULL, 0, comm, &both));
  if (rank_in(comm) == 0) {
    OK(MPI_Unpublish_name(service, MPI_INFO_NULL, port));
    OK(MPI_Close_port(port));
  }
  return both;
}

static MPI_Comm visit(const char* service, MPI_Comm comm) {
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Comm both = MPI_COMM_NULL;
  while (rank_in(comm) == 0 && MPI_Lookup_name(service, MPI_INFO_NULL, port) == MPI_ERR_NAME) usleep(1000);
  OK(MPI_Comm_connect(port, MPI_INFO_NULL, 0, comm, &both));
  return both;
}

SCENARIO(halves_of_a_world_connect, .ranks = 5, .networked = true) {
  MPI_Comm half = MPI_COMM_NULL;
  char service[32];
  snprintf(service, sizeof service, "halves %d", getpid());
  OK(MPI_Bcast(service, sizeof service, MPI_CHAR, 0, WORLD));
  OK(MPI_Comm_split(WORLD, rank < 2, 0, &half));
  MPI_Comm both = rank < 2 ? serve(service, half) : visit(service, half);
  EQUAL(remote_size(both), rank < 2 ? 3 : 2);
  count_and_disconnect(&both, 5);
}

SCENARIO(bad_ports_and_names_are_refused, .ranks = 2) {
  char port[MPI_MAX_PORT_NAME] = "", found[MPI_MAX_PORT_NAME] = "";
  MPI_Comm both = MPI_COMM_NULL;
  OK(MPI_Open_port(MPI_INFO_NULL, port));
  OK(MPI_Publish_name(port, MPI_INFO_NULL, "any text"));
  EQUAL(MPI_Publish_name(port, MPI_INFO_NULL, "again"), MPI_ERR_SERVICE);
  OK(MPI_Lookup_name(port, MPI_INFO_NULL, found));
  CHECK(strcmp(found, "any text") == 0);
  OK(MPI_Unpublish_name(port, MPI_INFO_NULL, found));
  EQUAL(MPI_Unpublish_name(port, MPI_INFO_NULL, found), MPI_ERR_SERVICE);
  EQUAL(MPI_Lookup_name(port, MPI_INFO_NULL, found), MPI_ERR_NAME);
  OK(MPI_Close_port(port));
  EQUAL(MPI_Close_port(port), MPI_ERR_PORT);
  const char* const names[] = {port, "", "tag#0$description#x$", NULL};
  for (int index = 0; index < 4; ++index) {
    EQUAL(MPI_Comm_connect(names[index], MPI_INFO_NULL, 0, WORLD, &both), MPI_ERR_PORT);
    EQUAL(MPI_Comm_accept(names[index], MPI_INFO_NULL, 1, WORLD, &both), MPI_ERR_PORT);
  }
}

SCENARIO(a_revocation_ends_an_accept, .ranks = 3, .networked = true) {
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Comm both = MPI_COMM_NULL;
  OK(MPI_Open_port(MPI_INFO_NULL, port));
  if (rank == 2) OK(MPIX_Comm_revoke(WORLD));
  EQUAL(MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &both), MPIX_ERR_REVOKED);
}

SCENARIO(a_socket_joins_two_processes, .ranks = 2) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  int line = socket(AF_INET, SOCK_STREAM, 0);
  if (rank == 0) {
    OK(bind(line, (struct sockaddr*)&address, length));
    OK(listen(line, 1));
    OK(getsockname(line, (struct sockaddr*)&address, &length));
  }
  OK(MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, WORLD));
  if (rank == 0) line = accept(line, NULL, NULL);
  if (rank == 1) OK(connect(line, (struct sockaddr*)&address, length));
  MPI_Comm both = MPI_COMM_NULL;
  OK(MPI_Comm_join(line, &both));
  count_and_disconnect(&both, 2);
  char letter = (char)('a' + rank);
  EQUAL(write(line, &letter, 1), 1);
  EQUAL(read(line, &letter, 1), 1);
  EQUAL(letter, 'b' - rank);
}

/* What two jobs of 2 ranks each go through together: a death in the client's, and then that job's end. */
static void keep_company(MPI_Comm both, bool is_client) {
  MPI_Comm survivors = MPI_COMM_NULL;
  int flag = is_client ? 6 : 3;
  OK(MPIX_Comm_agree(both, &flag));
  EQUAL(flag, is_client ? 3 : 6);
  if (is_client && rank == 1) die();
  if (is_client) OK(MPIX_Comm_revoke(both));
  EQUAL(MPI_Recv(NULL, 0, MPI_INT, 0, 0, both, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  OK(MPIX_Comm_shrink(both, &survivors));
  EQUAL(remote_size(survivors), is_client ? 2 : 1);
  OK(MPI_Barrier(survivors));
  OK(MPIX_Comm_agree(survivors, &flag));
  if (is_client) {
    puts("ready to be killed");
    pause();
  }
  EQUAL(MPIX_Comm_agree(survivors, &flag), MPIX_ERR_PROC_FAILED);
  EQUAL(MPI_Recv(NULL, 0, MPI_INT, 0, 0, survivors, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  OK(MPI_Comm_disconnect(&survivors));
}

SCENARIO(server, .by_hand = true) {
  keep_company(serve(arguments[2], WORLD), false);
  MPI_Comm both = serve(arguments[2], WORLD);
  count_and_disconnect(&both, size + remote_size(both));
}

SCENARIO(doomed_client, .by_hand = true) { keep_company(visit(arguments[2], WORLD), true); }

SCENARIO(client, .by_hand = true) {
  MPI_Comm both = visit(arguments[2], WORLD);
  count_and_disconnect(&both, size + remote_size(both));
}

static MPI_Comm merged(MPI_Comm both, int high) {
  MPI_Comm all = MPI_COMM_NULL;
  OK(MPI_Intercomm_merge(both, high, &all));
  return all;
}

/* Each job of one process joins all that came before it. The last of them decides the next meeting. */
SCENARIO(jobs_gather, .by_hand = true) {
  enum { jobs = 4 };
  char service[200];
  MPI_Comm all = WORLD;
  MPI_Comm family = parent();
  const int place = atoi(arguments[3]);
  for (int newcomer = place > 0 ? place : 1; newcomer < jobs && family == MPI_COMM_NULL; ++newcomer) {
    snprintf(service, sizeof service, "%s %d", arguments[2], newcomer);
    all = newcomer == place ? merged(visit(service, all), 0) : merged(serve(service, all), 1);
  }
  const bool is_child = family != MPI_COMM_NULL;
  if (!is_child) OK(try_spawn(arguments[0], 1, NULL, NULL, all, &family, MPI_ERRCODES_IGNORE));
  all = merged(family, is_child);
  int count = 1;
  OK(MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, all));
  EQUAL(count, jobs + 1);
  int flag = ~(1 << rank_in(all));
  OK(MPIX_Comm_agree(all, &flag));
  EQUAL(flag, ~31);
  if (place == 1) die();
  await_failures(all, 1);
  OK(MPIX_Comm_shrink(all, &all));
  EQUAL(size_of(all), jobs);
  OK(MPI_Barrier(all));
}

SCENARIO(a_connect_that_nobody_accepts_times_out, .ranks = 3, .flags = "--connect-timeout 0.05") {
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Comm both = MPI_COMM_NULL;
  MPI_Info hints = MPI_INFO_NULL;
  if (rank == 0) OK(MPI_Open_port(MPI_INFO_NULL, port));
  EQUAL(MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &both), MPI_ERR_PORT);
  OK(MPI_Info_create(&hints));
  OK(MPI_Info_set(hints, "timeout", "0"));
  if (rank == 2) usleep(20000); /* comes after the root has given up */
  EQUAL(MPI_Comm_accept(port, hints, 0, WORLD, &both), MPI_ERR_PORT);
  OK(MPI_Info_set(hints, "timeout", "soon"));
  EQUAL(MPI_Comm_connect(port, hints, 0, WORLD, &both), MPI_ERR_ARG);
}

SCENARIO(a_disconnect_waits_for_freed_requests, .ranks = 1, .deaths = -1, .networked = true) {
  enum { bytes = 32 << 20 };
  const bool is_child = parent() != MPI_COMM_NULL;
  MPI_Comm family = family_with(1, NULL, NULL);
  MPI_Request request = MPI_REQUEST_NULL;
  static char data[bytes];
  memset(data, is_child, bytes);
  if (is_child) OK(MPI_Isend(data, bytes, MPI_CHAR, 0, 0, family, &request));
  if (!is_child) OK(MPI_Irecv(data, bytes, MPI_CHAR, 0, 0, family, &request));
  OK(MPI_Request_free(&request));
  OK(MPI_Comm_disconnect(&family));
  CHECK(memchr(data, 0, bytes) == NULL);
  memset(data, 0, bytes);
}

SCENARIO(print_port, .by_hand = true) {
  char port[MPI_MAX_PORT_NAME] = "";
  OK(MPI_Open_port(MPI_INFO_NULL, port));
  puts(port);
}

SCENARIO(stale_port, .by_hand = true) {
  MPI_Comm both = MPI_COMM_NULL;
  EQUAL(MPI_Comm_connect(arguments[2], MPI_INFO_NULL, 0, WORLD, &both), MPI_ERR_PORT);
}

/* -- Deaths at any instant. A further argument is the seed. ---------------------------------------------- */

static void tempt_fate(unsigned seed, int odds) {
  srandom(seed);
  if (random() % odds == 0) die_in(random() % (100L << random() % 9));
}

static void use_and_disconnect(MPI_Comm* both) {
  MPI_Comm merged = MPI_COMM_NULL;
  const int code = MPI_Intercomm_merge(*both, 0, &merged);
  CHECK(is_ok_or_fault(code));
  if (code == MPI_SUCCESS) OK(MPI_Comm_disconnect(&merged));
  OK(MPI_Comm_disconnect(both));
}

static void be_child_under_fire(MPI_Comm family) {
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Comm both = MPI_COMM_NULL;
  if (rank == 0) {
    OK(MPI_Open_port(MPI_INFO_NULL, port));
    OK(MPI_Send(port, sizeof port, MPI_CHAR, 0, 0, family));
  }
  const int code = MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &both);
  CHECK(is_ok_or_fault(code));
  if (rank == 0) OK(MPI_Close_port(port));
  if (code == MPI_SUCCESS) use_and_disconnect(&both);
  use_and_disconnect(&family);
}

/* Rank 0 never dies, and sees to it that the children are not left in their accept. */
static void be_parent_under_fire(MPI_Comm comm, unsigned seed) {
  char port[MPI_MAX_PORT_NAME] = "", fate[32];
  MPI_Comm family = MPI_COMM_NULL, both = MPI_COMM_NULL;
  snprintf(fate, sizeof fate, "FATE=%u", seed);
  int code = try_spawn(arguments[0], 2, "env", fate, comm, &family, MPI_ERRCODES_IGNORE);
  CHECK(is_ok_or_fault(code) || code == MPI_ERR_SPAWN);
  int shared = code == MPI_SUCCESS ? 1 : 2;
  MPIX_Comm_agree(comm, &shared);
  CHECK(shared != 0);
  if (code != MPI_SUCCESS) return;
  if (rank == 0)
    CHECK(is_ok_or_fault(MPI_Recv(port, sizeof port, MPI_CHAR, 0, 0, family, MPI_STATUS_IGNORE)));
  code = MPI_Comm_connect(port, MPI_INFO_NULL, 0, comm, &both);
  if (code != MPI_SUCCESS && rank == 0) code = MPI_Comm_connect(port, MPI_INFO_NULL, 0, SELF, &both);
  CHECK(is_ok_or_fault(code) || code == MPI_ERR_PORT);
  if (code == MPI_SUCCESS) use_and_disconnect(&both);
  use_and_disconnect(&family);
}

SCENARIO(deaths_at_any_instant, .bare = true, .by_hand = true) {
  const char *const fate = getenv("FATE"), *const place = getenv("TROUPE_RANK");
  if (fate && place) tempt_fate(atoi(fate) + atoi(place), 3);
  OK(MPI_Init(NULL, NULL));
  OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
  OK(MPI_Comm_set_errhandler(SELF, MPI_ERRORS_RETURN));
  rank = rank_in(WORLD);
  if (fate) be_child_under_fire(parent());
  for (int round = 0; !fate && round < 6; ++round) {
    const unsigned seed = atoi(arguments[2]) * 1000 + round * 100;
    MPI_Comm survivors = MPI_COMM_NULL;
    OK(MPIX_Comm_shrink(WORLD, &survivors));
    if (rank > 0) tempt_fate(seed + 10 + rank, 5);
    be_parent_under_fire(survivors, seed);
    OK(MPI_Comm_free(&survivors));
  }
  OK(MPI_Finalize());
  if (!fate && rank == 0) puts("rank 0 is through");
}

/* -- Leaks. A further argument is the number of rounds. -------------------------------------------------- */

static long status_of(long pid, const char* field) {
  char text[4096] = "";
  snprintf(text, sizeof text, "/proc/%ld/status", pid);
  FILE* file = fopen(text, "r");
  CHECK(file != NULL);
  text[fread(text, 1, sizeof text - 1, file)] = '\0';
  fclose(file);
  const char* const line = strstr(text, field);
  CHECK(line != NULL);
  return line ? atol(line + strlen(field)) : 0;
}

static int descriptors_of(long pid) {
  char path[64];
  int count = 0;
  snprintf(path, sizeof path, "/proc/%ld/fd", pid);
  DIR* folder = opendir(path);
  CHECK(folder != NULL);
  while (folder && readdir(folder)) ++count;
  if (folder) closedir(folder);
  return count;
}

SCENARIO(rounds_leak_nothing, .by_hand = true) {
  enum { settled = 100, spare_kilobytes = 64 };
  MPI_Comm family = parent();
  if (family != MPI_COMM_NULL) {
    count_and_disconnect(&family, 2);
    return;
  }
  const long pids[] = {getpid(), getppid(), status_of(getppid(), "PPid:")};
  long kilobytes[3] = {0}, descriptors[3] = {0};
  for (int round = 1; round <= atoi(arguments[2]); ++round) {
    family = family_with(1, NULL, NULL);
    count_and_disconnect(&family, 2);
    for (int index = 0; round == settled && index < 3; ++index) {
      kilobytes[index] = status_of(pids[index], "RssAnon:");
      descriptors[index] = descriptors_of(pids[index]);
    }
  }
  for (int index = 0; index < 3; ++index) {
    while (descriptors_of(pids[index]) > descriptors[index])
      usleep(1000); /* the last child is still ending */
    const long growth = status_of(pids[index], "RssAnon:") - kilobytes[index];
    printf("process %d grew by %ld kB\n", index, growth);
    CHECK(growth <= spare_kilobytes);
  }
}
