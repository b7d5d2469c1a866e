/* Parallel file costs, through the page cache. Prints "name microseconds" lines. */
#include "timing.h"

enum { share = 4 * mib };

static char* buffer;
static MPI_File file;

static void write_all(int bytes) {
  MPI_File_write_at_all(file, 0, buffer, bytes, MPI_BYTE, MPI_STATUS_IGNORE);
}
static void read_all(int bytes) { MPI_File_read_at_all(file, 0, buffer, bytes, MPI_BYTE, MPI_STATUS_IGNORE); }
static void write_alone(int bytes) { MPI_File_write_at(file, 0, buffer, bytes, MPI_BYTE, MPI_STATUS_IGNORE); }

/* The ranks take turns in the file, `piece` bytes each. */
static void interleave(int piece) {
  MPI_Datatype pieces;
  MPI_Type_vector(share / piece, piece, piece * size, MPI_BYTE, &pieces);
  MPI_Type_commit(&pieces);
  MPI_File_set_view(file, (MPI_Offset)rank * piece, MPI_BYTE, pieces, "native", MPI_INFO_NULL);
  MPI_Type_free(&pieces);
}

static void open_and_close(int bytes) {
  (void)bytes;
  MPI_File_open(WORLD, "bench.dat", MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_close(&file);
}

int main(int argc, char** argv) {
  begin(&argc, &argv);
  buffer = filled_buffer(share);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(WORLD, "bench.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  interleave(share);
  measure("write-blocks", write_all, share, 1);
  measure("read-blocks", read_all, share, 1);
  measure("write-alone-4KiB", write_alone, 4 * kib, 1);
  interleave(256);
  measure("write-interleaved", write_all, share, 1);
  measure("read-interleaved", read_all, share, 1);
  MPI_File_close(&file);
  measure("open", open_and_close, 0, 1);
  MPI_Finalize();
  return 0;
}
