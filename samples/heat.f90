! Heat spreads along a rod. The job survives the death of any rank, and resumes on any number of them.
module rod
  use mpi_f08
  use troupe
  implicit none
  integer, parameter :: cells = 1200, steps = 20000
contains
  subroutine simulate(comm)
    type(MPI_Comm), intent(in) :: comm
    double precision, allocatable, asynchronous :: heat(:)
    integer, asynchronous :: step
    integer :: rank, ranks, first, own, left, right, i
    double precision :: hottest

    call MPI_Comm_rank(comm, rank)
    call MPI_Comm_size(comm, ranks)
    first = cells * rank / ranks
    own = cells * (rank + 1) / ranks - first
    left = modulo(rank - 1, ranks)
    right = modulo(rank + 1, ranks)
    allocate (heat(0:own + 1))
    heat(1:own) = [(merge(1000, 0, first + i <= 100), i = 1, own)]
    step = 0
    ! After a failure, these two bring back the last checkpoint.
    call troupe_keep_shared('step', step)
    call troupe_keep_block('heat', heat(1:own), int(first, MPI_COUNT_KIND))

    do while (step < steps)
      call MPI_Sendrecv(heat(1), 1, MPI_DOUBLE_PRECISION, left, 0, &
                        heat(own + 1), 1, MPI_DOUBLE_PRECISION, right, 0, comm, MPI_STATUS_IGNORE)
      call MPI_Sendrecv(heat(own), 1, MPI_DOUBLE_PRECISION, right, 0, &
                        heat(0), 1, MPI_DOUBLE_PRECISION, left, 0, comm, MPI_STATUS_IGNORE)
      heat(1:own) = (heat(0:own - 1) + 2 * heat(1:own) + heat(2:own + 1)) / 4
      step = step + 1
      if (mod(step, 1000) == 0) call troupe_checkpoint()
    end do
    call MPI_Reduce(maxval(heat(1:own)), hottest, 1, MPI_DOUBLE_PRECISION, MPI_MAX, 0, comm)
    if (rank == 0) print '(a, f0.6)', 'The hottest cell has ', hottest
  end subroutine
end module

program heat
  use rod
  implicit none
  call MPI_Init()
  call troupe_heal(simulate, MPI_INFO_NULL)
  call MPI_Finalize()
end program
