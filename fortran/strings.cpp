#include "fortran/strings.hpp"

#include <algorithm>
#include <cstring>
#include <list>
#include <vector>

#include "fortran/arguments.hpp"

namespace troupe::fortran {
namespace {

/// The longest string that any call gives.
constexpr std::size_t longest_result = std::max(MPI_MAX_LIBRARY_VERSION_STRING, MPI_MAX_PORT_NAME) + 1;

/// Strings of a Fortran array, as C's list that ends with a null pointer.
class string_list {
public:
  /// Takes each `step`th string up to the first blank one.
  char** add_until_blank(const char* first, std::size_t length, std::size_t step) {
    std::vector<char*>& list = lists_.emplace_back();
    for (char* next = add(first, length); *next != '\0'; next = add(first += step * length, length))
      list.push_back(next);
    list.push_back(nullptr);
    return list.data();
  }
  char* add(const char* letters, std::size_t length) { return strings_.emplace_back(letters, length).get(); }

private:
  std::list<string_in> strings_;
  std::list<std::vector<char*>> lists_;
};

/// The other ranks need not pass valid lists.
bool is_root(const int* comm, const int* root) {
  int rank = MPI_UNDEFINED;
  PMPI_Comm_rank(handle<MPI_Comm>(comm), &rank);
  return rank == *root;
}

int* error_codes(int* codes) { return codes == &troupe_errcodes_ignore_ ? MPI_ERRCODES_IGNORE : codes; }

int with_null(int length) { return length > 0 ? std::min<int>(length, longest_result - 1) + 1 : length; }

}  // namespace

name_in::name_in(const char* letters, std::size_t length) {
  while (length > 0 && letters[length - 1] == ' ') --length;
  text_ = new char[length + 1];
  *std::copy_n(letters, length, text_) = '\0';
}

name_in::~name_in() { delete[] text_; }

char* string_in::get() const { return name_in::get() + std::strspn(name_in::get(), " "); }

string_out::string_out(char* letters, std::size_t length)
    : letters_(letters), length_(length), text_(new char[longest_result]) {
  std::memset(text_, ' ', longest_result);
}

string_out::~string_out() {
  if (const std::size_t size = ::strnlen(text_, longest_result); size < longest_result)
    std::fill(std::copy_n(text_, std::min(size, length_), letters_), letters_ + length_, ' ');
  delete[] text_;
}

int info_get_string(int* info, char* key, int* buflen, char* value, int* flag, std::size_t key_length,
                    std::size_t value_length) {
  int room = with_null(*buflen);
  const int code = MPI_Info_get_string(handle<MPI_Info>(info), string_in(key, key_length).get(), &room,
                                       string_out(value, value_length).get(), flag);
  if (code == MPI_SUCCESS && *flag != 0) *buflen = room - 1;
  return code;
}

int session_get_nth_pset(int* session, int* info, const int* n, int* pset_len, char* name,
                         std::size_t length) {
  int room = with_null(*pset_len);
  const int code = MPI_Session_get_nth_pset(handle<MPI_Session>(session), handle<MPI_Info>(info), *n, &room,
                                            string_out(name, length).get());
  if (code == MPI_SUCCESS) *pset_len = room - 1;
  return code;
}

int comm_spawn(char* command, char* argv, const int* maxprocs, int* info, const int* root, int* comm,
               int* intercomm, int* codes, std::size_t command_length, std::size_t argv_length) {
  string_list strings;
  const bool has_arguments = argv != &troupe_argv_null_ && is_root(comm, root);
  return MPI_Comm_spawn(strings.add(command, command_length),
                        has_arguments ? strings.add_until_blank(argv, argv_length, 1) : MPI_ARGV_NULL,
                        *maxprocs, handle<MPI_Info>(info), *root, handle<MPI_Comm>(comm),
                        handle_variable<MPI_Comm>(intercomm).get(), error_codes(codes));
}

int comm_spawn_multiple(const int* count, char* commands, char* argvs, int* maxprocs, int* infos,
                        const int* root, int* comm, int* intercomm, int* codes, std::size_t command_length,
                        std::size_t argv_length) {
  const int given = is_root(comm, root) ? *count : 0;
  string_list strings;
  std::vector<char*> programs;
  std::vector<char**> arguments;
  for (int i = 0; i < given; ++i) {
    programs.push_back(strings.add(commands + i * command_length, command_length));
    // A program's arguments are a row of the array.
    if (argvs != &troupe_argvs_null_)
      arguments.push_back(strings.add_until_blank(argvs + i * argv_length, argv_length, given));
  }
  return MPI_Comm_spawn_multiple(*count, programs.data(),
                                 arguments.empty() ? MPI_ARGVS_NULL : arguments.data(), maxprocs,
                                 handle_array<MPI_Info>(infos, given).get(), *root, handle<MPI_Comm>(comm),
                                 handle_variable<MPI_Comm>(intercomm).get(), error_codes(codes));
}

}  // namespace troupe::fortran
