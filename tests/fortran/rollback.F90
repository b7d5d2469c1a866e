! For `mpiexec --heal`: it runs until the file `stop` exists, with a receive into a section always pending.
#include "checks.F90"

program rollback
  use checks
  implicit none
  HANDLE(MPI_Request) :: request
  integer, asynchronous :: sums(2, 3)
  logical :: goes_on
  sums = 0
  call start()
  print '(a)', 'started'
  flush (6)
  goes_on = .true.
  do while (goes_on)
    sums(1, :) = rank + 1
    call MPI_Iallreduce(sums(1, :), sums(2, :), 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request, code)
    inquire (file='stop', exist=goes_on)
    goes_on = .not. goes_on
    call MPI_Bcast(goes_on, 1, MPI_LOGICAL, 0, MPI_COMM_WORLD, code)
    call MPI_Wait(request, MPI_STATUS_IGNORE, code)
    call check(all(sums(2, :) == 3), 'the sums')
  end do
  call finish()
end program
