program hello
  use mpi_f08
  implicit none
  character(MPI_MAX_LIBRARY_VERSION_STRING) :: library
  integer :: length
  call MPI_Init()
  call MPI_Get_library_version(library, length)
  if (library(1:6) == 'Troupe') print '(a)', 'PASS'
  call MPI_Finalize()
end program
