! Each kind of argument that Fortran passes otherwise than C. It needs 3 ranks.
#include "checks.F90"

module cases
  use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer, c_int, c_intptr_t
  use checks
  implicit none
  integer(MPI_ADDRESS_KIND), parameter :: wide = 2_MPI_ADDRESS_KIND**40
  integer(MPI_ADDRESS_KIND) :: seen = 0
contains
  subroutine strings()
    HANDLE(MPI_Info) :: info
    character(MPI_MAX_OBJECT_NAME) :: name
    character(8) :: value
    integer :: length
    logical :: found
    call MPI_Comm_set_name(MPI_COMM_SELF, ' a name  ', code)
    name = repeat('x', len(name))
    call MPI_Comm_get_name(MPI_COMM_SELF, name, length, code)
    call check(name == ' a name' .and. length == 7, 'a name keeps its leading blanks, and is padded')
    call MPI_Info_create(info, code)
    call MPI_Info_set(info, '  key ', ' two words ', code)
#ifndef OPEN_MPI
    length = 3
    call MPI_Info_get_string(info, 'key', length, value, found, code)
    call check(found .and. length == 9 .and. value == 'two', 'a value is stripped, and cut to buflen')
#endif
    call MPI_Info_get(info, 'key', 100, value, found, code)
    call check(found .and. value == 'two word', 'a value is cut to its variable')
    call MPI_Info_get(info, 'other', 8, value, found, code)
    call check(.not. found .and. value == 'two word', 'a missing key leaves the value alone')
    call MPI_Info_free(info, code)
    call check(info == MPI_INFO_NULL, 'a freed handle is null')
  end subroutine

  subroutine indices_and_statuses()
    HANDLE(MPI_Request) :: requests(40)
    STATUS(status)
    STATUSES(statuses, 40)
    integer, PENDING :: got
    integer :: which, count, indices(40)
    requests = MPI_REQUEST_NULL
    call MPI_Irecv(got, 1, MPI_INTEGER, 0, 7, MPI_COMM_SELF, requests(40), code)
    call MPI_Send(5, 1, MPI_INTEGER, 0, 7, MPI_COMM_SELF, code)
    call MPI_Waitany(40, requests, which, status, code)
    call check(which == 40 .and. got == 5 .and. TAG_OF(status) == 7, 'MPI_Waitany counts from 1')
    call MPI_Waitany(40, requests, which, MPI_STATUS_IGNORE, code)
    call check(which == MPI_UNDEFINED, 'MPI_UNDEFINED is no index')
    call MPI_Ibarrier(MPI_COMM_SELF, requests(2), code)
    call MPI_Waitsome(40, requests, count, indices, statuses, code)
    call check(count == 1 .and. indices(1) == 2, 'MPI_Waitsome counts from 1')
    call MPI_Sendrecv(5, 1, MPI_INTEGER, 0, 7, got, 1, MPI_INTEGER, 0, 7, MPI_COMM_SELF, MPI_STATUS_IGNORE, code)
    call check(TAG_OF(MPI_STATUS_IGNORE) == 0, 'MPI_STATUS_IGNORE is not written')
  end subroutine

  subroutine special_constants()
    HANDLE(MPI_Datatype) :: absolute, types(3)
    HANDLE(MPI_Comm) :: ring
    integer, PENDING :: number
    integer(MPI_ADDRESS_KIND) :: address(1)
    integer :: all(3), sources, targets
    logical :: is_weighted
    number = rank
    call MPI_Get_address(number, address(1), code)
    call MPI_Type_create_struct(1, [1], address, [MPI_INTEGER], absolute, code)
    call MPI_Type_commit(absolute, code)
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, 2, MPI_COMM_WORLD, code)
    call check(number == 2, 'MPI_BOTTOM')
    all = 10 * rank + [0, 1, 2]
    types = MPI_INTEGER
    call MPI_Alltoallw(MPI_IN_PLACE, [0], [0], [MPI_DATATYPE_NULL], all, [1, 1, 1], [0, 4, 8], types, &
                       MPI_COMM_WORLD, code)
    call check(count(all == rank + [0, 10, 20]) == 3, 'MPI_IN_PLACE, and an array of handles')
    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [mod(rank + 2, 3)], MPI_UNWEIGHTED, 1, &
                                        [mod(rank + 1, 3)], MPI_UNWEIGHTED, MPI_INFO_NULL, .false., ring, code)
    call MPI_Dist_graph_neighbors_count(ring, sources, targets, is_weighted, code)
    call check(sources == 1 .and. .not. is_weighted, 'MPI_UNWEIGHTED')
    address = 0
    call MPI_Neighbor_alltoallw(rank, [1], address, types, all, [1], address, types, ring, code)
    call check(all(1) == mod(rank + 2, 3), 'arrays of handles as long as the neighbourhood')
#ifndef OPEN_MPI
    call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0, code)
    call MPI_Bsend(all, 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF, code)
    call MPI_Recv(all, 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE, code)
#endif
  end subroutine

  subroutine logicals_and_late_handles()
    HANDLE(MPI_Comm), PENDING :: grid, copy
    HANDLE(MPI_Request) :: request
    integer :: dims(2), coords(2)
    logical :: periods(2)
    call MPI_Cart_create(MPI_COMM_WORLD, 2, [3, 1], [.true., .false.], .false., grid, code)
    call MPI_Comm_idup(grid, copy, request, code)
    call MPI_Wait(request, MPI_STATUS_IGNORE, code)
    call MPI_Cart_get(copy, 2, dims, periods, coords, code)
    call check(all(periods .eqv. [.true., .false.]) .and. coords(1) == rank, 'arrays of logicals')
  end subroutine

  subroutine on_copy(comm, key, state, original, copy, is_kept, ierror)
    HANDLE(MPI_Comm) :: comm
    integer :: key, ierror
    integer(MPI_ADDRESS_KIND) :: state, original, copy
    logical :: is_kept
    copy = original + state
    is_kept = comm == MPI_COMM_WORLD
    ierror = MPI_SUCCESS
  end subroutine

  subroutine on_delete(comm, key, value, state, ierror)
    HANDLE(MPI_Comm) :: comm
    integer :: key, ierror
    integer(MPI_ADDRESS_KIND) :: value, state
    seen = value
    ierror = MPI_SUCCESS
  end subroutine

  subroutine attributes()
    interface
      integer(c_intptr_t) function handle_in_c(comm) bind(C, name='MPI_Comm_f2c')
        import
        integer(c_int), value :: comm
      end function
      integer(c_int) function get_in_c(comm, key, value, flag) bind(C, name='MPI_Comm_get_attr')
        import
        integer(c_intptr_t), value :: comm
        integer(c_int), value :: key
        type(c_ptr) :: value
        integer(c_int) :: flag
      end function
    end interface
    HANDLE(MPI_Comm) :: copy
    integer(MPI_ADDRESS_KIND) :: value
    integer(MPI_ADDRESS_KIND), pointer :: pointed_to
    type(c_ptr) :: address
    integer :: key, shared, flag
    logical :: found
    call MPI_Comm_create_keyval(on_copy, on_delete, key, wide, code)
    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, shared, wide, code)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, key, wide + 1, code)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, shared, -wide, code)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, code)
    call MPI_Comm_get_attr(copy, shared, value, found, code)
    call check(found .and. value == -wide, 'MPI_COMM_DUP_FN')
    code = get_in_c(handle_in_c(NUMBER_OF(copy)), key, address, flag)
    call c_f_pointer(address, pointed_to)
    call check(pointed_to == 2 * wide + 1, 'C gets the address of an attribute')
    call MPI_Comm_free(copy, code)
    call check(seen == 2 * wide + 1, 'the callbacks of an attribute')
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_HOST, value, found, code)
    call check(found .and. value == MPI_PROC_NULL, 'a predefined attribute is a number')
  end subroutine

#ifdef F08
  subroutine join_digits(first, second, count, datatype)
    type(c_ptr), value :: first, second
    integer, pointer :: left, right
#else
  subroutine join_digits(left, right, count, datatype)
    integer :: left, right
#endif
    integer :: count
    HANDLE(MPI_Datatype) :: datatype
#ifdef F08
    call c_f_pointer(first, left)
    call c_f_pointer(second, right)
#endif
    call check(count == 1 .and. datatype == MPI_INTEGER, 'the arguments of an operation')
    right = left * merge(100, 10, right > 9) + right
  end subroutine

  subroutine on_error(comm, error)
    HANDLE(MPI_Comm) :: comm
    integer :: error
    if (comm == MPI_COMM_SELF) seen = error
  end subroutine

  subroutine on_query(state, status, ierror)
    integer(MPI_ADDRESS_KIND) :: state
    STATUS(status)
    integer :: ierror
    TAG_OF(status) = int(state - wide)
    call MPI_Status_set_cancelled(status, seen == 1, ierror)
  end subroutine

  subroutine on_free(state, ierror)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: ierror
    seen = state
    ierror = MPI_SUCCESS
  end subroutine

  subroutine on_cancel(state, is_complete, ierror)
    integer(MPI_ADDRESS_KIND) :: state
    logical :: is_complete
    integer :: ierror
    seen = merge(2, 1, is_complete)
    ierror = MPI_SUCCESS
  end subroutine

  subroutine callbacks()
    HANDLE(MPI_Op) :: op
    HANDLE(MPI_Errhandler) :: handler
    HANDLE(MPI_Request) :: request
    STATUS(status)
    integer(MPI_ADDRESS_KIND), target :: state = wide + 42
    integer :: joined
    logical :: is_cancelled
    call MPI_Op_create(join_digits, .false., op, code)
    call MPI_Allreduce(rank + 1, joined, 1, MPI_INTEGER, op, MPI_COMM_WORLD, code)
    call check(joined == 123, 'an operation')
    call MPI_Comm_create_errhandler(on_error, handler, code)
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, handler, code)
    call MPI_Send(rank, 1, MPI_INTEGER, 9, 0, MPI_COMM_SELF, code)
    call check(seen == MPI_ERR_RANK .and. code == MPI_ERR_RANK, 'an error handler')
    call MPI_Grequest_start(on_query, on_free, on_cancel, state, request, code)
    call MPI_Cancel(request, code)
    call MPI_Grequest_complete(request, code)
    call MPI_Wait(request, status, code)
    call MPI_Test_cancelled(status, is_cancelled, code)
    call check(TAG_OF(status) == 42 .and. is_cancelled .and. seen == wide + 42, 'a generalized request')
  end subroutine

  subroutine spawning()
    HANDLE(MPI_Comm) :: children
    character(500) :: commands(2)
    character(9) :: arguments(2, 3)
    call get_command_argument(0, commands(1))
    commands(2) = commands(1)
    arguments(1, :) = [character(9) :: 'child', ' 0 ', '']
    arguments(2, :) = [character(9) :: 'child', '1', '']
    call MPI_Comm_spawn_multiple(2, commands, arguments, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], 0, &
                                 MPI_COMM_WORLD, children, MPI_ERRCODES_IGNORE, code)
    call MPI_Comm_disconnect(children, code)
    call check(MPI_ERRCODES_IGNORE(1) == 0, 'MPI_ERRCODES_IGNORE is not written')
  end subroutine

#ifdef F08
  subroutine large_counts()
    type(MPI_Datatype) :: large
    class(*), allocatable :: anything
    integer(MPI_COUNT_KIND) :: bytes
    integer :: narrow
#ifndef OPEN_MPI
    call MPI_Type_contiguous(wide, MPI_INTEGER, large)
    call MPI_Type_size(large, bytes)
    call MPI_Type_size(datatype=large, size=narrow)
    call check(bytes == 4 * wide .and. narrow == MPI_UNDEFINED, 'large counts')
#endif
    call MPI_Sizeof([1d0, 2d0], narrow)
    call check(narrow == 8, 'MPI_Sizeof')
    anything = large
    call check(storage_size(anything) == 32, 'a handle may be polymorphic')
  end subroutine
#else
  subroutine mpi_1()
    integer :: key, value, copy, pair, extent
    logical :: found
    call MPI_Keyval_create(MPI_DUP_FN, MPI_NULL_DELETE_FN, key, 0, code)
    call MPI_Attr_put(MPI_COMM_WORLD, key, -5, code)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, code)
    call MPI_Attr_get(copy, key, value, found, code)
    call MPI_Comm_get_attr(copy, key, seen, found, code)
    call check(found .and. value == -5 .and. seen == -5, 'an INTEGER attribute keeps its sign')
    call MPI_Type_struct(2, [1, 1], [0, 12], [MPI_INTEGER, MPI_REAL], pair, code)
    call MPI_Type_extent(pair, extent, code)
    call check(extent == 16, 'INTEGER displacements')
    call MPI_Type_struct(3, [1, 1, 1], [-4, 0, 20], [MPI_LB, MPI_REAL, MPI_UB], pair, code)
    call MPI_Type_extent(pair, extent, code)
    call check(extent == 24, 'MPI_LB and MPI_UB')
  end subroutine
#endif
end module

program conversions
  use cases
  implicit none
  HANDLE(MPI_Comm) :: parent
  character(9) :: argument
  integer :: length
  call start()
  call MPI_Comm_get_parent(parent, code)
  if (parent /= MPI_COMM_NULL) then
    call get_command_argument(2, argument, length)
    call check(length == 1 .and. argument == achar(iachar('0') + rank), 'the arguments of a child')
    call MPI_Comm_disconnect(parent, code)
  else
    call strings()
    call indices_and_statuses()
    call special_constants()
    call logicals_and_late_handles()
    call attributes()
    call callbacks()
    call spawning()
#ifdef F08
    call large_counts()
#else
    call mpi_1()
#endif
  end if
  call finish()
end program
