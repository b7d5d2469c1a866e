// Files that are open on entry to troupe_heal. Each gets one line for each step, through a buffer that the
// program never flushes.
#include <fcntl.h>

#include <ext/stdio_filebuf.h>
#include <fstream>
#include <iostream>
#include <memory>
#include <string>

extern "C" {
#include "attempts.h"
}

namespace {

struct descriptor_buffer : __gnu_cxx::stdio_filebuf<char> {
  using stdio_filebuf::stdio_filebuf;
};

std::FILE* c_stream;
std::ofstream* cpp_stream;
std::wofstream* wide_stream;
std::ostream* derived_stream;
int shared_descriptor;
MPI_File mpi_file;
int first_death;

void write_line(const std::string& line) {
  std::fputs(line.c_str(), c_stream);
  *cpp_stream << line;
  *wide_stream << line.c_str();
  *derived_stream << line;
  EQUAL(::write(shared_descriptor, line.data(), line.size()), std::ssize(line));
  OK(MPI_File_write_ordered(mpi_file, line.data(), static_cast<int>(line.size()), MPI_CHAR,
                            MPI_STATUS_IGNORE));
}

void write_steps(MPI_Comm /*comm*/) {
  int step = 0;
  OK(troupe_keep("step", &step, sizeof step));
  while (step < 20) {
    write_line(std::to_string(++step) + '\n');
    if (step == 6 * attempt + first_death && attempt < 3) {
      std::fflush(c_stream);
      if (rank == attempt % size) die();
    }
    if (step % 5 == 0) OK(troupe_checkpoint());
  }
}

void print_steps(MPI_Comm /*comm*/) {
  int step = 0;
  OK(troupe_keep("step", &step, sizeof step));
  while (step < 5) {
    ++step;
    if (rank == 0) std::cout << step << '\n';
    OK(troupe_checkpoint());
    if (step == 3 && attempt == 0 && rank == 0) die();
  }
}

}  // namespace

// The further argument is the mode of fopen.
SCENARIO(logs_are_opened_in_main, .by_hand = true) {
  const std::string suffix = std::to_string(rank);
  const bool appends = arguments[2][0] == 'a';
  std::ofstream on_the_stack;
  const auto on_the_heap = std::make_unique<std::ofstream>();
  cpp_stream = rank == 0 ? &on_the_stack : on_the_heap.get();
  cpp_stream->open("cpp" + suffix, appends ? std::ios::app : std::ios::out);
  std::wofstream wide("wide" + suffix, appends ? std::ios::app : std::ios::out);
  wide_stream = &wide;
  descriptor_buffer buffer(::open(("derived" + suffix).c_str(),
                                  O_WRONLY | O_CREAT | (appends ? O_APPEND : O_TRUNC), S_IRUSR | S_IWUSR),
                           std::ios::out);
  std::ostream derived(&buffer);
  derived_stream = &derived;
  c_stream = std::fopen(("c" + suffix).c_str(), arguments[2]);
  shared_descriptor = ::open("shared", O_WRONLY | O_CREAT | O_APPEND, S_IRUSR | S_IWUSR);
  OK(MPI_File_open(WORLD, "mpi", MPI_MODE_WRONLY | MPI_MODE_CREATE, MPI_INFO_NULL, &mpi_file));
  // Only an image knows how long the files were before the first checkpoint.
  first_death = appends ? 7 : 2;
  if (!appends) write_line("0\n");
  OK(heal(write_steps));
  write_line("21\n");
  EQUAL(std::ftell(c_stream), ::lseek(::fileno(c_stream), 0, SEEK_END) + 3);
  OK(MPI_File_close(&mpi_file));
}

SCENARIO(cout_has_a_buffer_of_its_own, .by_hand = true) {
  std::ios::sync_with_stdio(false);
  OK(heal(print_steps));
}
