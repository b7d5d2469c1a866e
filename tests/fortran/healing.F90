! Rank 1 dies once after a checkpoint of troupe_heal.
#include "checks.F90"

module work
  use, intrinsic :: iso_c_binding, only: c_int
  use checks
  use troupe
  implicit none
  interface
    subroutine raise(signal) bind(C)
      import
      integer(c_int), value :: signal
    end subroutine
  end interface
contains
  subroutine body(comm)
    HANDLE(MPI_Comm), intent(in) :: comm
    integer, asynchronous :: step, own(2, 2), block(3)
    step = 0
    own = 0
    block = 0
    call troupe_keep_shared('step ', step)
    call troupe_keep('own', own)
    call troupe_keep_block('block', block, 3_MPI_COUNT_KIND * rank, code)
    if (step == 0) then
      step = 1
      own = rank + 5
      block = 3 * rank + [1, 2, 3]
      call troupe_checkpoint()
      own = -1
      if (rank == 1) call raise(9)
      call MPI_Barrier(comm, code)
    end if
    call check(all(own == rank + 5) .and. all(block == 3 * rank + [1, 2, 3]), 'kept memory comes back')
  end subroutine
end module

program healing
  use work
  implicit none
  call start()
  call troupe_heal(body, MPI_INFO_NULL, code)
  call check(code == MPI_SUCCESS, 'troupe_heal')
  call finish()
end program
