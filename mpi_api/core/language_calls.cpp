// What bindings for other languages need: handles as integers, Fortran statuses, and the MPI_Abi calls.
#include "calls/languages.hpp"

#include <algorithm>
#include <cstring>

namespace troupe::api {
namespace {

/// Each may be given once, by the library of Fortran bindings.
const info* fortran_info = nullptr;
struct {
  std::array<std::byte, 16> truth;
  int size = 0;
} fortran_booleans;

void check_logical(int size, const void* truth, const void* falsehood) {
  if (size != 1 && size != 2 && size != 4 && size != 8 && size != 16)
    fail(error_class::arg, "logical_size is {}, which is the size of no logical type", size);
  if (truth == nullptr || falsehood == nullptr)
    fail(error_class::arg, "logical_true or logical_false is a null pointer");
}

}  // namespace

#define TROUPE_CONVERSIONS(name, Handle)                         \
  int name##_toint(Handle handle) { return to_fortran(handle); } \
  Handle name##_fromint(int number) { return from_fortran<Handle>(number); }
TROUPE_CONVERSIONS(comm, MPI_Comm)
TROUPE_CONVERSIONS(errhandler, MPI_Errhandler)
TROUPE_CONVERSIONS(file, MPI_File)
TROUPE_CONVERSIONS(group, MPI_Group)
TROUPE_CONVERSIONS(info, MPI_Info)
TROUPE_CONVERSIONS(message, MPI_Message)
TROUPE_CONVERSIONS(op, MPI_Op)
TROUPE_CONVERSIONS(request, MPI_Request)
TROUPE_CONVERSIONS(session, MPI_Session)
TROUPE_CONVERSIONS(type, MPI_Datatype)
TROUPE_CONVERSIONS(win, MPI_Win)
#undef TROUPE_CONVERSIONS

static_assert(sizeof(MPI_Status) == MPI_F_STATUS_SIZE * sizeof(MPI_Fint));
void status_c2f(const MPI_Status& from, MPI_Fint* to) { std::memcpy(to, &from, sizeof from); }
void status_f2c(const MPI_Fint* from, MPI_Status& to) { std::memcpy(&to, from, sizeof to); }
void status_copy(const MPI_Status& from, MPI_Status& to) { to = from; }

void abi_get_version(int& major, int& minor) {
  major = MPI_ABI_VERSION;
  minor = MPI_ABI_SUBVERSION;
}

void abi_get_info(MPI_Info& result) {
  info sizes;
  sizes.set("mpi_aint_size", std::to_string(sizeof(MPI_Aint)));
  sizes.set("mpi_count_size", std::to_string(sizeof(MPI_Count)));
  sizes.set("mpi_offset_size", std::to_string(sizeof(MPI_Offset)));
  result = publish(std::move(sizes));
}

void abi_set_fortran_info(const info& given) {
  if (fortran_info != nullptr) fail(error_class::abi, "the Fortran info has been set before");
  for (const auto& [key, type] : {std::pair{"mpi_logical_size", basic_type::logical_},
                                  {"mpi_integer_size", basic_type::integer_},
                                  {"mpi_real_size", basic_type::real_},
                                  {"mpi_double_precision_size", basic_type::double_precision_}}) {
    const int size = traits_of(type).size;
    if (given.find(key) && given.find_number(key) != size)
      fail(error_class::abi, "{} is {}, but {} has {} bytes", key, *given.find(key), name_of(type), size);
  }
  fortran_info = new info(given);
}

void abi_get_fortran_info(MPI_Info& result) {
  result = fortran_info != nullptr ? publish(*fortran_info) : MPI_INFO_NULL;
}

void abi_set_fortran_booleans(int size, void* truth, void* falsehood) {
  check_logical(size, truth, falsehood);
  if (fortran_booleans.size != 0) fail(error_class::abi, "the Fortran booleans have been set before");
  // The logical reductions work on bits, which is right for any truth but only for a falsehood of zero.
  if (std::count(static_cast<char*>(falsehood), static_cast<char*>(falsehood) + size, 0) != size)
    fail(error_class::abi, "logical_false is not zero");
  std::memcpy(fortran_booleans.truth.data(), truth, size);
  fortran_booleans.size = size;
}

void abi_get_fortran_booleans(int size, void* truth, void* falsehood, int& is_set) {
  check_logical(size, truth, falsehood);
  is_set = static_cast<int>(fortran_booleans.size == size);
  if (is_set == 0) return;
  std::memcpy(truth, fortran_booleans.truth.data(), size);
  std::memset(falsehood, 0, size);
}

}  // namespace troupe::api
