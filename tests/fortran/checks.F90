! Included by programs that are compiled for mpif.h (-DHEADER), for mpi (-DMODULE) and for mpi_f08 (-DF08).
#ifdef F08
#define HANDLE(name) type(name)
#define STATUS(name) type(MPI_Status) :: name
#define STATUSES(name, count) type(MPI_Status) :: name(count)
#define TAG_OF(status) status%MPI_TAG
#define NUMBER_OF(handle) handle%MPI_VAL
#else
#define HANDLE(name) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES(name, count) integer :: name(MPI_STATUS_SIZE, count)
#define TAG_OF(status) status(MPI_TAG)
#define NUMBER_OF(handle) handle
#endif
! flang 19 passes no ASYNCHRONOUS variable to a procedure without an interface.
#ifdef HEADER
#define PENDING target
#else
#define PENDING asynchronous
#endif

module checks
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#ifdef HEADER
  include 'mpif.h'
#endif
  integer :: rank, ranks, code
contains
  subroutine start()
    call MPI_Init(code)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, code)
    call PMPI_Comm_size(MPI_COMM_WORLD, ranks, code)
  end subroutine

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print '(2a)', 'FAIL: ', what
    error stop 1
  end subroutine

  subroutine finish()
    call MPI_Finalize(code)
    print '(a)', 'PASS'
  end subroutine
end module
