// MPI_Init, MPI_Finalize and MPI_Abort, and the calls that ask about the library and the clock.
#include "calls/environment.hpp"

#include <unistd.h>

#include "images/threads/process_settings.hpp"
#include "mpi_api/communicators/parent.hpp"
#include "mpi_api/p2p/bsend_buffer.hpp"
#include "mpi_api/p2p/requests.hpp"

namespace troupe::api {
namespace {

int granted_thread_level = MPI_THREAD_SINGLE;
std::thread::id main_thread;

void define_communicator(MPI_Comm handle, const char* name, context_id context,
                         const ref<const group>& members) {
  auto object =
      make_ref<comm_object>(make_ref<communicator>(this_rank(), context, members), &initial_error_handler());
  object->set_handler(*object->handler());
  object->name = name;
  object->handle_number = number_of(handle);
  comms.define(handle, std::move(object));
}

}  // namespace

void init() {
  int provided = 0;
  init_thread(MPI_THREAD_SINGLE, provided);
}

void init_thread(int required, int& provided) {
  if (the_world != world_state::uninitialized) fail(error_class::other, "MPI_Init has been called before");
  rank_actor& rank = add_user(required);
  define_common_objects();
  define_communicator(MPI_COMM_WORLD, "MPI_COMM_WORLD", rank.welcome().world_context, rank.world());
  define_communicator(MPI_COMM_SELF, "MPI_COMM_SELF", rank.make_unique_context(false),
                      make_ref<group>(std::vector{rank.id()}));
  define_parent();
  provided = granted_thread_level = required;
  main_thread = std::this_thread::get_id();
  the_world = world_state::running;
  start_threads();
}

void finalize() {
  require_world();
  for (MPI_Comm predefined : {MPI_COMM_SELF, MPI_COMM_WORLD})
    comms.find(predefined)->attributes.erase_all(number_of(predefined));
  this_rank().leave_world();
  for (MPI_Comm predefined : {MPI_COMM_SELF, MPI_COMM_WORLD}) comms.define(predefined, nullptr);
  the_world = world_state::finalized;
  remove_user();
}

void abort(MPI_Comm comm, int errorcode) {
  const comm_object* object = comms.find(comm);
  abort_job(object != nullptr ? victims_of(object->core.get()) : std::nullopt, errorcode,
            fmt::format("MPI_Abort was called with the code {}", errorcode));
}

void initialized(int& flag) { flag = static_cast<int>(the_world != world_state::uninitialized); }
void finalized(int& flag) { flag = static_cast<int>(the_world == world_state::finalized); }

void query_thread(int& provided) { provided = granted_thread_level; }
void is_thread_main(int& flag) { flag = static_cast<int>(main_thread == std::this_thread::get_id()); }

void get_version(int& version, int& subversion) {
  version = MPI_VERSION;
  subversion = MPI_SUBVERSION;
}

// Only the other MPIs' ABIs are named. PETSc looks there for the version of Open MPI that it was built with.
#ifndef TROUPE_ABI_NAME
#define TROUPE_ABI_NAME ""
#endif

void get_library_version(char* version, int& resultlen) {
  resultlen = copy_text("Troupe " TROUPE_VERSION TROUPE_ABI_NAME, version, MPI_MAX_LIBRARY_VERSION_STRING);
}

void get_processor_name(char* name, int& resultlen) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), host.size());
  resultlen = copy_text(host.data(), name, MPI_MAX_PROCESSOR_NAME);
}

double wtime() { return std::chrono::duration<double>(images::continuous_time()).count(); }

double wtick() {
  timespec resolution{};
  ::clock_getres(CLOCK_MONOTONIC, &resolution);
  return static_cast<double>(resolution.tv_sec) + static_cast<double>(resolution.tv_nsec) / std::nano::den;
}

// The standard gives it a meaning only in a profiler that wraps it.
void pcontrol(int /*level*/) {}

}  // namespace troupe::api
