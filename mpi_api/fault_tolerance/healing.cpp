// The functions of troupe/heal.h.
#include "mpi_api/fault_tolerance/healing.hpp"

#include <strings.h>

#include <cstdlib>

#include "calls/communicators.hpp"
#include "healing/healer.hpp"
#include "model/settings.hpp"
#include "mpi_api/core/guarded.hpp"
#include "mpi_api/io/files.hpp"
#include "os/host.hpp"

namespace troupe::api {
namespace {

using body_function = void(MPI_Comm, void*);
using sharing = healing::region::sharing;

struct healing_run {
  healing_run(rank_actor& rank, healing::options chosen) : core(rank, std::move(chosen)) {}

  healing::healer core;
  MPI_Comm comm = MPI_COMM_NULL;
  bool is_given_up = false;
  std::vector<std::unique_ptr<void, void (*)(void*)>> scratch;
};

/// Never destroyed by `exit`, which a body may call.
healing_run* the_run = nullptr;

std::vector<io::file*> open_mpi_files() {
  std::vector<io::file*> all;
  for (MPI_File handle : files.handles()) {
    if (const file_object* object = files.find(handle); object != nullptr && object->core)
      all.push_back(object->core.get());
  }
  return all;
}

bool is_true(const info& hints, const char* key) {
  const std::string value(hints.find(key).value_or("false"));
  const bool is_set = ::strcasecmp(value.c_str(), "true") == 0;
  if (!is_set && ::strcasecmp(value.c_str(), "false") != 0)
    fail(error_class::info_value, "the info key {} is {:?}, but must be true or false", key, value);
  return is_set;
}

healing::options healing_options(const info& hints) {
  const auto copies = hints.find("copies");
  const auto directory = hints.find("directory");
  const std::string path =
      directory ? std::string(*directory) : os::variable("TROUPE_CHECKPOINT_DIR").value_or("");
  return {.is_supervised = is_of_first_world(),
          .copies = static_cast<int>(
              copies ? definition_of(setting::checkpoint_copies).parse(*copies, "the info key copies")
                     : value_of(setting::checkpoint_copies)),
          .may_shrink = is_true(hints, "shrink"),
          .directory = path.empty() ? "" : std::filesystem::absolute(path),
          .command = path.empty() ? healing::command_line{} : healing::command_line::of_this_process(),
          .forces_resume = value_of(setting::force_resume) != 0,
          .mpi_files = open_mpi_files};
}

healing_run& running_body() {
  if (the_run == nullptr) fail(error_class::other, "this is not the body of troupe_heal");
  return *the_run;
}

protocol::body_may_run await_turn(const healing::options& chosen) {
  if (chosen.is_supervised) {
    return enter_body({chosen.copies, static_cast<std::int32_t>(value_of(setting::crash_limit)),
                       value_of(setting::spares) > 0, chosen.may_shrink});
  }
  const rank_actor& self = this_rank();
  if (!self.welcome().parents.empty() && self.id() == (*self.world())[0])
    fmt::print(stderr,
               "troupe: a spawned world is not healed, and only writes and reads its checkpoint directory\n");
  return {.attempt = static_cast<std::uint64_t>((*self.world())[0])};
}

/// Gives what the body threw.
std::exception_ptr run_body(healing_run& run, body_function* body, void* argument) {
  std::exception_ptr thrown;
  set_current_call(nullptr);
  the_lock.without([&] {
    try {
      body(run.comm, argument);
    } catch (...) {
      thrown = std::current_exception();
    }
  });
  set_current_call("troupe_heal");
  return thrown;
}

/// Gives what the body threw.
std::exception_ptr heal(body_function* body, void* argument, const info& hints) {
  static bool has_run = false;
  require_world();
  if (body == nullptr) fail(error_class::arg, "body is a null pointer");
  const healing::options chosen = healing_options(hints);
  if (std::exchange(has_run, true)) fail(error_class::other, "a process can call it only once");
  healing_run run(this_rank(), chosen);
  const std::unique_ptr<healing_run*, void (*)(healing_run**)> current(
      &(the_run = &run), [](healing_run** place) { *place = nullptr; });
  std::exception_ptr thrown;
  try {
    run.core.resume(await_turn(chosen));
    run.comm = publish(run.core.comm(), *comms.find(MPI_COMM_WORLD)).handle();
    thrown = run_body(run, body, argument);
    if (const comm_object* left = comms.find(run.comm); left != nullptr && left->core == run.core.comm())
      comm_free(run.comm);
    if (run.is_given_up && !thrown) fail(error_class::other, "the body has given up");
    thrown ? run.core.abandon() : run.core.finish();
  } catch (...) {
    run.core.abandon();
    throw;
  }
  return thrown;
}

error_subject* subject_of_body() {
  error_subject* const own = the_run != nullptr ? comms.find(the_run->comm) : nullptr;
  return own != nullptr ? own : comms.find(MPI_COMM_WORLD);
}

int keep(const char* call, const char* name, sharing kind, void* memory, std::size_t bytes,
         std::size_t offset) {
  return guarded<true>(call, subject_of_body, [&] {
    if (memory == nullptr && bytes > 0) fail(error_class::buffer, "memory is a null pointer");
    if (offset + bytes < offset)
      fail(error_class::arg, "offset is {}, so the block ends beyond any array", offset);
    running_body().core.keep(
        {arg::string(name, "name"), kind, offset, {static_cast<std::byte*>(memory), bytes}});
  });
}

}  // namespace

bool is_healing() { return the_run != nullptr; }

void go_back_if_of_body(const communicator& comm) {
  if (the_run != nullptr && &comm == the_run->core.comm().get()) the_run->core.go_back();
}

#pragma GCC visibility push(default)
extern "C" {

int troupe_heal(body_function* body, void* argument, MPI_Info options) {
  std::exception_ptr thrown;
  const int code = guarded<true>("troupe_heal", subject_of_body,
                                 [&] { thrown = heal(body, argument, arg::hints(options, "options")); });
  if (thrown) std::rethrow_exception(thrown);
  return code;
}

int troupe_keep(const char* name, void* memory, std::size_t bytes) {
  return keep("troupe_keep", name, sharing::own, memory, bytes, 0);
}

int troupe_keep_shared(const char* name, void* memory, std::size_t bytes) {
  return keep("troupe_keep_shared", name, sharing::shared, memory, bytes, 0);
}

int troupe_keep_block(const char* name, void* memory, std::size_t bytes, std::size_t offset) {
  return keep("troupe_keep_block", name, sharing::block, memory, bytes, offset);
}

int troupe_checkpoint() {
  return guarded<true>("troupe_checkpoint", subject_of_body, [&] { running_body().core.checkpoint(); });
}

int troupe_give_up() {
  return guarded<true>("troupe_give_up", subject_of_body, [&] { running_body().is_given_up = true; });
}

void* troupe_scratch(std::size_t bytes) try {
  const rank_guard guard(the_lock);
  return running_body().scratch.emplace_back(std::calloc(bytes, 1), std::free).get();
} catch (const std::exception&) {
  return nullptr;
}
}
#pragma GCC visibility pop

}  // namespace troupe::api
