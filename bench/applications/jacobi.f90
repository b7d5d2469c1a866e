! Relaxes a plate that is cut into strips, one for each rank.
program jacobi
  use mpi_f08
  implicit none
  integer, parameter :: width = 128, rows = 64, steps = 20000
  double precision :: plate(0:width + 1, 0:rows + 1), next(width, rows), change
  integer :: rank, ranks, above, below, step

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  above = merge(MPI_PROC_NULL, rank - 1, rank == 0)
  below = merge(MPI_PROC_NULL, rank + 1, rank == ranks - 1)
  plate = 0
  plate(0, :) = 100
  do step = 1, steps
    call MPI_Sendrecv(plate(:, 1), width + 2, MPI_DOUBLE_PRECISION, above, 0, plate(:, rows + 1), width + 2, &
                      MPI_DOUBLE_PRECISION, below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Sendrecv(plate(:, rows), width + 2, MPI_DOUBLE_PRECISION, below, 0, plate(:, 0), width + 2, &
                      MPI_DOUBLE_PRECISION, above, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    next = (plate(0:width - 1, 1:rows) + plate(2:, 1:rows) + plate(1:width, 0:rows - 1) + plate(1:width, 2:)) / 4
    change = maxval(abs(next - plate(1:width, 1:rows)))
    plate(1:width, 1:rows) = next
    call MPI_Allreduce(MPI_IN_PLACE, change, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD)
  end do
  if (rank == 0) print '(a, es22.14)', 'answer ', change
  call MPI_Finalize()
end program
