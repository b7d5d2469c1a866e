! Rank 1 of 4 dies. With -DMPICH it keeps to the calls that MPICH's bindings have.
#include "checks.F90"

program ulfm
  use, intrinsic :: iso_c_binding, only: c_int
  use checks
#if !defined(MPICH) && defined(F08)
  use mpi_f08_ext
#elif !defined(MPICH) && defined(MODULE)
  use mpi_ext
#endif
  implicit none
#if !defined(MPICH) && defined(HEADER)
  include 'mpif-ext.h'
#endif
  interface
    subroutine raise(signal) bind(C)
      import
      integer(c_int), value :: signal
    end subroutine
  end interface
  HANDLE(MPI_Comm), PENDING :: rest
  HANDLE(MPI_Group) :: failed
  HANDLE(MPI_Request) :: request
#if defined(MPICH) && defined(F08)
  logical, volatile :: flag
#else
  logical, PENDING :: flag
#endif
  integer :: count
#ifdef MPICH
  ! Its older headers lack it.
  integer, parameter :: proc_failed = 101
#else
  integer, parameter :: proc_failed = MPIX_ERR_PROC_FAILED
#endif
  call start()
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, code)
  flag = .true.
  call MPIX_Comm_agree(MPI_COMM_WORLD, flag, code)
  call check(flag, 'all agree')
  flag = rank /= 2
  call PMPIX_Comm_agree(MPI_COMM_WORLD, flag, code)
  call check(.not. flag, 'one disagrees')
  if (rank == 1) call raise(9)
  flag = rank /= 2
  call MPIX_Comm_agree(MPI_COMM_WORLD, flag, code)
  call check(code == proc_failed .and. .not. flag, 'an agreement has a result after a death too')
  call MPIX_Comm_failure_ack(MPI_COMM_WORLD, code)
  call MPIX_Comm_failure_get_acked(MPI_COMM_WORLD, failed, code)
  call MPI_Group_size(failed, count, code)
  call check(count == 1, 'one has failed')
  call MPIX_Comm_revoke(MPI_COMM_WORLD, code)
#ifdef MPICH
  call MPIX_Comm_shrink(MPI_COMM_WORLD, rest, code)
#else
  call MPIX_Comm_is_revoked(MPI_COMM_WORLD, flag, code)
  call check(flag, 'it is revoked')
  call MPIX_Comm_ishrink(MPI_COMM_WORLD, rest, request, code)
  call MPI_Wait(request, MPI_STATUS_IGNORE, code)
  flag = rank /= 2
  call MPIX_Comm_iagree(rest, flag, request, code)
  call MPI_Wait(request, MPI_STATUS_IGNORE, code)
  call check(.not. flag, 'a nonblocking agreement')
#endif
  call MPI_Comm_size(rest, count, code)
  call check(count == 3, 'three are left')
  call finish()
end program
