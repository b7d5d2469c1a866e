// Deaths and revocations, as events. A callback runs inside whichever MPI call learns of the fault.
#include "actors/rank/rank_actor.hpp"
#include "calls/tools.hpp"

namespace troupe::api {
namespace {

struct event_type {
  std::string_view name, meaning;
};

enum event_index : int { process_failed, communicator_revoked };

/// Each has one element, an int.
constexpr std::array<event_type, 2> event_types{{
    {"process_failed",
     "A process has failed. Its rank in MPI_COMM_WORLD, or MPI_UNDEFINED if it is of another world."},
    {"communicator_revoked", "A communicator has been revoked. Its handle as MPI_Comm_toint gives it."},
}};
constexpr std::array<event_type, 1> sources{{{"rank", "This process, by its monotonic clock."}}};

struct callback {
  MPI_T_event_cb_function* function;
  void* state;
};

struct registration {
  int event;
  std::map<MPI_T_cb_safety, callback> callbacks;
  MPI_T_event_dropped_cb_function* on_dropped = nullptr;
  MPI_Count dropped = 0;
};

struct occurrence {
  int element;
  MPI_Count time;
};

tool_handles<MPI_T_event_registration, registration> registrations;
tool_handles<MPI_T_event_instance, occurrence> occurrences;

MPI_Count nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

MPI_T_cb_safety required_safety() {
  return the_lock.is_threaded() ? MPI_T_CB_REQUIRE_THREAD_SAFE : MPI_T_CB_REQUIRE_MPI_RESTRICTED;
}

/// Uses the least restricted callback that is safe here. With none, the event is dropped.
void deliver(MPI_T_event_registration handle, MPI_T_event_instance instance) {
  registration& entry = registrations.at(handle);
  const auto found = entry.callbacks.lower_bound(required_safety());
  if (found == entry.callbacks.end()) {
    ++entry.dropped;
    return;
  }
  const callback chosen = found->second;
  if (entry.dropped > 0 && entry.on_dropped != nullptr) {
    entry.on_dropped(std::exchange(entry.dropped, 0), handle, 0, required_safety(), chosen.state);
  }
  chosen.function(instance, handle, required_safety(), chosen.state);
}

void raise(event_index event, int element) {
  MPI_T_event_instance instance = occurrences.add({element, nanoseconds()});
  // A callback may free any registration.
  for (auto next = registrations.objects.begin(); next != registrations.objects.end();) {
    const std::uintptr_t number = next->first;
    if (next->second.event == event) deliver(handle_of<MPI_T_event_registration>(number), instance);
    next = registrations.objects.upper_bound(number);
  }
  occurrences.remove(instance);
}

struct event_source final : failure_listener {
  void on_down(process_id process) override {
    if (this_rank().messages().has_failed(process))
      raise(process_failed, this_rank().world()->rank_of(process).value_or(MPI_UNDEFINED));
  }
  void on_revoked(context_id context) override {
    const comm_object* comm =
        comms.find_if([&](const comm_object& object) { return object.core->context() == context; });
    raise(communicator_revoked, to_fortran(comm != nullptr ? comm->handle() : MPI_COMM_NULL));
  }
};

void watch_faults() {
  // Never destroyed, since a program may call MPI from an exit handler.
  static event_source& source = *new event_source;
  join_job().progress().keep_mail_from_background();
  if (!source.is_linked()) join_job().faults().listen(source);
}

void give_no_hints(MPI_Info* hints) {
  if (hints != nullptr) *hints = publish(info{});
}

}  // namespace

void t_source_get_num(int& count) { count = sources.size(); }

void t_source_get_info(int index, text_result name, text_result description,
                       optional_result<MPI_T_source_order> order, optional_result<MPI_Count> ticks_per_second,
                       optional_result<MPI_Count> most_ticks, MPI_Info* hints) {
  name.set(entry_at(sources, index).name);
  description.set(sources[index].meaning);
  order.set(MPI_T_SOURCE_ORDERED);
  ticks_per_second.set(std::nano::den);
  most_ticks.set(std::numeric_limits<MPI_Count>::max());
  give_no_hints(hints);
}

void t_source_get_timestamp(int index, MPI_Count& time) {
  entry_at(sources, index);
  time = nanoseconds();
}

void t_event_get_num(int& count) { count = event_types.size(); }
void t_event_get_index(const char* name, int& index) { index = index_named(event_types, name); }

void t_event_get_info(int index, text_result name, optional_result<int> verbosity, MPI_Datatype* types,
                      MPI_Aint* displacements, optional_result<int> elements,
                      optional_result<MPI_T_enum> labels, MPI_Info* hints, text_result description,
                      optional_result<int> bind) {
  name.set(entry_at(event_types, index).name);
  verbosity.set(MPI_T_VERBOSITY_USER_BASIC);
  if (elements.pointer != nullptr && *elements.pointer > 0) {
    optional_result<MPI_Datatype>{types}.set(MPI_INT);
    optional_result<MPI_Aint>{displacements}.set(0);
  }
  elements.set(1);
  labels.set(MPI_T_ENUM_NULL);
  give_no_hints(hints);
  description.set(event_types[index].meaning);
  bind.set(MPI_T_BIND_NO_OBJECT);
}

void t_event_handle_alloc(int index, const info& /*hints*/, MPI_T_event_registration& handle) {
  entry_at(event_types, index);
  watch_faults();
  handle = registrations.add({index});
}

void t_event_handle_free(MPI_T_event_registration handle, void* state,
                         MPI_T_event_free_cb_function* on_free) {
  registrations.remove(handle);
  if (on_free != nullptr) on_free(handle, required_safety(), state);
}

void t_event_register_callback(MPI_T_event_registration handle, MPI_T_cb_safety safety, const info& /*hints*/,
                               void* state, MPI_T_event_cb_function* function) {
  auto& callbacks = registrations.at(handle).callbacks;
  callbacks.erase(safety);
  if (function != nullptr) callbacks[safety] = {function, state};
}

void t_event_set_dropped_handler(MPI_T_event_registration handle, MPI_T_event_dropped_cb_function* function) {
  registrations.at(handle).on_dropped = function;
}

// Events have no hints, so none is kept.
void t_event_handle_set_info(MPI_T_event_registration handle, const info& /*hints*/) {
  registrations.at(handle);
}

void t_event_handle_get_info(MPI_T_event_registration handle, MPI_Info& used) {
  registrations.at(handle);
  give_no_hints(&used);
}

void t_event_callback_set_info(MPI_T_event_registration handle, MPI_T_cb_safety /*safety*/,
                               const info& hints) {
  t_event_handle_set_info(handle, hints);
}

void t_event_callback_get_info(MPI_T_event_registration handle, MPI_T_cb_safety /*safety*/, MPI_Info& used) {
  t_event_handle_get_info(handle, used);
}

void t_event_read(MPI_T_event_instance instance, int element, void* into) {
  if (element != 0) refuse_tool_call(MPI_T_ERR_INVALID_INDEX);
  t_event_copy(instance, into);
}

void t_event_copy(MPI_T_event_instance instance, void* into) {
  *static_cast<int*>(into) = occurrences.at(instance).element;
}
void t_event_get_timestamp(MPI_T_event_instance instance, MPI_Count& time) {
  time = occurrences.at(instance).time;
}

void t_event_get_source(MPI_T_event_instance instance, int& source) {
  occurrences.at(instance);
  source = 0;
}

}  // namespace troupe::api
