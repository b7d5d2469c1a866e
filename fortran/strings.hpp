// Fortran's strings, which have a length and are padded with blanks, and the calls that treat them specially.
#pragma once

#include <cstddef>

namespace troupe::fortran {

/// Without its trailing blanks.
class name_in {
public:
  name_in(const char* letters, std::size_t length);
  name_in(const name_in&) = delete;
  ~name_in();
  [[nodiscard]] char* get() const { return text_; }

private:
  char* text_;
};

/// Without its leading blanks too.
class string_in : name_in {
public:
  using name_in::name_in;
  [[nodiscard]] char* get() const;
};

/// It leaves the program's string alone if the call writes nothing.
class string_out {
public:
  string_out(char* letters, std::size_t length);
  string_out(const string_out&) = delete;
  ~string_out();
  [[nodiscard]] char* get() const { return text_; }

private:
  char* letters_;
  std::size_t length_;
  char* text_;
};

// In C, their lengths count the null.
int info_get_string(int* info, char* key, int* buflen, char* value, int* flag, std::size_t key_length,
                    std::size_t value_length);
int session_get_nth_pset(int* session, int* info, const int* n, int* pset_len, char* name,
                         std::size_t length);

int comm_spawn(char* command, char* argv, const int* maxprocs, int* info, const int* root, int* comm,
               int* intercomm, int* codes, std::size_t command_length, std::size_t argv_length);
int comm_spawn_multiple(const int* count, char* commands, char* argvs, int* maxprocs, int* infos,
                        const int* root, int* comm, int* intercomm, int* codes, std::size_t command_length,
                        std::size_t argv_length);

}  // namespace troupe::fortran
