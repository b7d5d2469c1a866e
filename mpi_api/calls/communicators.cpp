#include "calls/communicators.hpp"

namespace troupe::api {

void comm_size(comm_object& comm, int& size) { size = comm.core->size(); }
void comm_rank(comm_object& comm, int& rank) { rank = comm.core->rank(); }
void comm_group(comm_object& comm, MPI_Group& group) {
  group = publish(comm.core->group_of(comm.core->local()));
}
void comm_test_inter(comm_object& comm, int& flag) { flag = static_cast<int>(comm.core->is_inter()); }
void comm_remote_size(comm_object& comm, int& size) { size = comm.core->remote().size; }

void comm_remote_group(comm_object& comm, MPI_Group& group) {
  group = publish(comm.core->group_of(comm.core->remote()));
}

void comm_compare(comm_object& comm1, comm_object& comm2, int& result) {
  const communicator &left = *comm1.core, &right = *comm2.core;
  const likeness worse = std::max(compare(*left.group_of(left.local()), *right.group_of(right.local())),
                                  compare(*left.group_of(left.remote()), *right.group_of(right.remote())));
  if (&comm1 == &comm2) {
    result = MPI_IDENT;
  } else if (worse == likeness::unequal) {
    result = MPI_UNEQUAL;
  } else {
    result = worse == likeness::identical ? MPI_CONGRUENT : MPI_SIMILAR;
  }
}

void comm_free(MPI_Comm& comm) {
  comm_object& object = comms.at(comm, "comm");
  if (!comms.is_dynamic(comm)) fail(error_class::comm, "{} cannot be freed", object.name);
  object.attributes.erase_all(object.handle_number);
  comms.remove(std::exchange(comm, MPI_COMM_NULL));
}

void comm_set_name(comm_object& comm, std::string_view comm_name) {
  comm.name = comm_name.substr(0, comm_name.find_last_not_of(' ') + 1);
}

void comm_get_name(comm_object* comm, char* comm_name, int& resultlen) {
  resultlen = copy_text(comm != nullptr ? comm->name : "MPI_COMM_NULL", comm_name, MPI_MAX_OBJECT_NAME);
}

void comm_set_info(comm_object& comm, const info& hints) { comm.take_hints(hints); }
void comm_get_info(comm_object& comm, MPI_Info& info_used) { info_used = publish(comm.hints); }

void comm_create_errhandler(error_handler::function* callback, MPI_Errhandler& errhandler) {
  errhandler = error_handlers.publish(*make_ref<error_handler>(callback, handle_kind::comm));
}

void comm_set_errhandler(comm_object& comm, error_handler& errhandler) { comm.set_handler(errhandler); }

void comm_get_errhandler(comm_object& comm, MPI_Errhandler& errhandler) {
  errhandler = error_handlers.publish(*comm.handler());
}

void comm_call_errhandler(comm_object& /*comm*/, int errorcode) { throw handler_summons{errorcode}; }

void errhandler_free(MPI_Errhandler& errhandler) {
  error_handlers.release(error_handlers.at(errhandler, "errhandler"));
  errhandler = MPI_ERRHANDLER_NULL;
}

}  // namespace troupe::api
