#include "mpi_api/fault_tolerance/mpi4py.hpp"

#include <dlfcn.h>

#include <cstring>

namespace troupe::api {
namespace {

/// Whether mpi4py has given `comm` an attribute with this value.
bool has_mpi4py_attribute(const comm_object& comm, const void* value) {
  const keyval* key = comm.attributes.key_of(value);
  Dl_info library{};
  return key != nullptr && ::dladdr(reinterpret_cast<void*>(key->on_delete), &library) != 0 &&
         std::strstr(library.dli_fname, "/mpi4py/") != nullptr;
}

template <class Function>
Function* python_function(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_DEFAULT, name));
}

}  // namespace

void link_hidden_communicator(const comm_object& parent, const MPI_Comm& place) {
  // The attribute holds a duplicate, and then, for an intercommunicator, its local group's communicator.
  static bool has_intercommunicator = false;
  const comm_object* holder = has_mpi4py_attribute(parent, &place) ? &parent : nullptr;
  has_intercommunicator |= holder != nullptr && parent.core->is_inter();
  if (holder == nullptr && has_intercommunicator)
    holder = comms.find_if([&](const comm_object& each) { return has_mpi4py_attribute(each, &place - 1); });
  const comm_object* hidden = comms.find(place);
  if (holder != nullptr && hidden != nullptr) holder->core->share_revocation(*hidden->core);
}

bool has_python_pool() {
  auto* const is_running = python_function<int()>("Py_IsInitialized");
  if (is_running == nullptr || is_running() == 0) return false;
  const int state = python_function<int()>("PyGILState_Ensure")();
  void* const modules = python_function<void*()>("PyImport_GetModuleDict")();
  const void* const module =
      python_function<void*(void*, const char*)>("PyDict_GetItemString")(modules, "mpi4py.futures");
  python_function<void(int)>("PyGILState_Release")(state);
  return module != nullptr;
}

}  // namespace troupe::api
