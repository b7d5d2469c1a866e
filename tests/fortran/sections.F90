! Buffers that are array sections, with either module. It needs 2 ranks.
#include "checks.F90"

module cases
  use checks
  implicit none
  type particle
    double precision :: mass
    integer :: id
  end type
  integer, asynchronous :: grid(6, 5, 4), wanted(6, 5, 4)
contains
  function counting(first, count)
    integer, intent(in) :: first, count
    integer :: counting(count), i
    counting = [(first + i, i = 0, count - 1)]
  end function

  ! Wherever the count ends in a section, the result is that of Fortran's own assignment.
  subroutine every_count()
    HANDLE(MPI_Request) :: request
    STATUS(status)
    integer :: count, received
    do count = 0, 18
      wanted = 0
      wanted(1:5:2, 5:1:-2, 2:3) = reshape(counting(1, count), [3, 3, 2], pad=[0])
      grid = 0
      call MPI_Irecv(grid(1:5:2, 5:1:-2, 2:3), count, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request, code)
      call MPI_Send(counting(1, count), count, MPI_INTEGER, 0, 0, MPI_COMM_SELF, code)
      call MPI_Wait(request, status, code)
      call MPI_Get_count(status, MPI_INTEGER, received, code)
      call check(all(grid == wanted) .and. received == count, 'a nonblocking receive')
      grid = 0
      call MPI_Isend(wanted(1:5:2, 5:1:-2, 2:3), count, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request, code)
      call MPI_Recv(grid(1:5:2, 5:1:-2, 2:3), count, MPI_INTEGER, 0, 0, MPI_COMM_SELF, status, code)
      call MPI_Wait(request, status, code)
      call check(all(grid == wanted), 'a nonblocking send and a blocking receive')
    end do
  end subroutine

  subroutine components_and_derived_datatypes()
    type(particle), asynchronous :: particles(3)
    HANDLE(MPI_Datatype) :: sparse
    HANDLE(MPI_Request) :: request
    particles = particle(1, 0)
    call MPI_Irecv(particles%id, 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request, code)
    call MPI_Send([7, 8, 9], 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF, code)
    call MPI_Wait(request, MPI_STATUS_IGNORE, code)
    call check(all(particles%id == [7, 8, 9] .and. particles%mass == 1), 'a component')
    call MPI_Type_vector(3, 1, 2, MPI_INTEGER, sparse, code)
    call MPI_Type_commit(sparse, code)
    grid = 0
    call MPI_Irecv(grid(2, :, 1), 1, sparse, 0, 0, MPI_COMM_SELF, request, code)
    grid(2, 2, 1) = -1
    call MPI_Send([7, 8, 9], 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF, code)
    call MPI_Wait(request, MPI_STATUS_IGNORE, code)
    call check(all(grid(2, :, 1) == [7, -1, 8, 0, 9]) .and. sum(grid) == 23, 'a datatype with holes')
  end subroutine

  subroutine collectives()
    HANDLE(MPI_Request) :: requests(1)
    logical :: is_done
    integer :: round
    grid = 0
    call MPI_Allreduce_init(grid(1, :, 1), grid(2, :, 1), 5, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, &
                            MPI_INFO_NULL, requests(1), code)
    do round = 1, 3
      grid(1, :, 1) = round * counting(rank, 5)
      call MPI_Startall(1, requests, code)
      is_done = .false.
      do while (.not. is_done)
        call MPI_Testall(1, requests, is_done, MPI_STATUSES_IGNORE, code)
      end do
      call check(all(grid(2, :, 1) == round * [1, 3, 5, 7, 9]), 'a persistent reduction')
    end do
    call MPI_Request_free(requests(1), code)
    grid(3, 2 * rank + 1:2 * rank + 2, 1) = rank + 1
    call MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, grid(3, :, 1), 2, MPI_INTEGER, MPI_COMM_WORLD, &
                        requests(1), code)
    call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE, code)
    call check(all(grid(3, :, 1) == [1, 1, 2, 2, 0]), 'a nonblocking gather in place')
  end subroutine

  subroutine windows_and_refusals()
    HANDLE(MPI_Win) :: win
    HANDLE(MPI_Request) :: request
    integer, asynchronous :: exposed(5)
    exposed = counting(10 * rank, 5)
    grid = 0
    call MPI_Win_create(exposed, 20_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, code)
    call MPI_Win_fence(0, win, code)
    call MPI_Get(grid(4, :, 2), 5, MPI_INTEGER, 1 - rank, 0_MPI_ADDRESS_KIND, 5, MPI_INTEGER, win, code)
    call MPI_Win_fence(0, win, code)
    call check(all(grid(4, :, 2) == counting(10 - 10 * rank, 5)), 'one-sided communication')
    call MPI_Win_free(win, code)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, code)
    call MPI_Win_create(exposed(::2), 12_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, code)
    call check(code == MPI_ERR_BUFFER, 'a window must be contiguous')
    call MPI_Irecv(exposed(::2), 4, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, request, code)
    call check(code == MPI_ERR_BUFFER, 'a count must fit its section')
  end subroutine
end module

program sections
  use cases
  implicit none
  call start()
  call check(MPI_SUBARRAYS_SUPPORTED, 'MPI_SUBARRAYS_SUPPORTED')
  call every_count()
  call components_and_derived_datatypes()
  call collectives()
  call windows_and_refusals()
  call finish()
end program
