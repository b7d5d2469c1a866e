! Built with another MPI's mpifort. It uses what that library's bindings do not simply pass on to C.
module checks
  implicit none
contains
  subroutine check(holds, claim)
    logical, intent(in) :: holds
    character(*), intent(in) :: claim
    if (holds) return
    print '(2a)', 'FAIL: ', claim
    error stop 1
  end subroutine
end module

module older_bindings
  use checks
  use mpi
  implicit none
  integer(MPI_ADDRESS_KIND) :: deleted = 0, request_state = 0
  integer :: handled = 0
contains
  subroutine copy_doubled(comm, key, state, original, copy, kept, code)
    integer :: comm, key, code
    integer(MPI_ADDRESS_KIND) :: state, original, copy
    logical :: kept
    copy = 2 * original + state
    kept = comm == MPI_COMM_WORLD .and. key /= MPI_KEYVAL_INVALID
    code = MPI_SUCCESS
  end subroutine

  subroutine note_deletion(comm, key, value, state, code)
    integer :: comm, key, code
    integer(MPI_ADDRESS_KIND) :: value, state
    deleted = value
    code = MPI_SUCCESS
  end subroutine

  subroutine attributes()
    use iso_c_binding
    interface
      integer(c_int) function get_in_c(comm, key, value, found) bind(c, name='MPI_Comm_get_attr')
        import
        integer(c_intptr_t), value :: comm
        integer(c_int), value :: key
        type(c_ptr) :: value
        integer(c_int) :: found
      end function
      integer(c_intptr_t) function handle_in_c(comm) bind(c, name='MPI_Comm_f2c')
        import
        integer(c_int), value :: comm
      end function
    end interface
    integer(MPI_ADDRESS_KIND), parameter :: large = 5000000000_8, one = 1
    integer(MPI_ADDRESS_KIND) :: value
    integer(MPI_ADDRESS_KIND), pointer :: seen_by_c
    type(c_ptr) :: address
    integer(c_intptr_t) :: twin_in_c
    integer :: key, twin, narrow, code
    logical :: found
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, found, code)
    call check(found .and. value >= 32767 .and. value <= huge(1), 'MPI_TAG_UB is a number')
    call MPI_Attr_get(MPI_COMM_WORLD, MPI_IO, narrow, found, code)
    call check(found .and. narrow == MPI_ANY_SOURCE, 'MPI_IO is a negative number')
    call MPI_Comm_create_keyval(copy_doubled, note_deletion, key, one, code)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, key, large, code)
    call MPI_Comm_dup(MPI_COMM_WORLD, twin, code)
    call MPI_Comm_get_attr(twin, key, value, found, code)
    call check(found .and. value == 2 * large + 1, 'an attribute is copied by its callback')
#ifdef OPEN_MPI
    twin_in_c = handle_in_c(twin)
#else
    twin_in_c = twin
#endif
    call check(get_in_c(twin_in_c, key, address, narrow) == MPI_SUCCESS, 'C finds it')
    call c_f_pointer(address, seen_by_c)
    call check(seen_by_c == value, 'C is given its address')
    call MPI_Comm_free(twin, code)
    call check(deleted == 2 * large + 1, 'its deletion is told')
    call MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, key, one, code)
    call MPI_Type_set_attr(MPI_REAL, key, large, code)
    call MPI_Type_dup(MPI_REAL, twin, code)
    call MPI_Type_get_attr(twin, key, value, found, code)
    call check(found .and. value == large, 'a datatype keeps an attribute')
    call MPI_Type_free(twin, code)
  end subroutine

  subroutine window_attributes()
    integer(MPI_ADDRESS_KIND), parameter :: bytes = 40
    integer(MPI_ADDRESS_KIND) :: value, base
    integer :: memory(10), window, code
    logical :: found
    call MPI_Win_create(memory, bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window, code)
    call MPI_Get_address(memory, base, code)
    call MPI_Win_get_attr(window, MPI_WIN_BASE, value, found, code)
    call check(found .and. value == base, 'MPI_WIN_BASE')
    call MPI_Win_get_attr(window, MPI_WIN_SIZE, value, found, code)
    call check(found .and. value == bytes, 'MPI_WIN_SIZE')
    call MPI_Win_get_attr(window, MPI_WIN_DISP_UNIT, value, found, code)
    call check(found .and. value == 4, 'MPI_WIN_DISP_UNIT')
    call MPI_Win_free(window, code)
  end subroutine

  subroutine append_digit(left, right, count, datatype)
    integer :: count, datatype, left(count), right(count)
    if (datatype == MPI_INTEGER) right = left * 10**int(log10(real(right)) + 1) + right
  end subroutine

  subroutine note_error(comm, code)
    integer :: comm, code, ignored
    if (comm == MPI_COMM_SELF) call MPI_Error_class(code, handled, ignored)
  end subroutine

  subroutine callbacks(rank)
    integer :: rank, op, handler, digits(1), code
    call MPI_Op_create(append_digit, .false., op, code)
    digits = rank + 1
    call MPI_Allreduce(MPI_IN_PLACE, digits, 1, MPI_INTEGER, op, MPI_COMM_WORLD, code)
    call check(digits(1) == 123, 'an operation is applied in order')
    call MPI_Op_free(op, code)
    call MPI_Comm_create_errhandler(note_error, handler, code)
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, handler, code)
    call MPI_Errhandler_free(handler, code)
    call MPI_Send(digits, 1, MPI_INTEGER, 7, 0, MPI_COMM_SELF, code)
    call check(code /= MPI_SUCCESS .and. handled == MPI_ERR_RANK, 'a handler is called')
  end subroutine

  subroutine on_query(state, status, code)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: status(MPI_STATUS_SIZE), code
    status(MPI_TAG) = int(state)
    call MPI_Status_set_elements(status, MPI_INTEGER, 6, code)
  end subroutine

  subroutine on_free(state, code)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: code
    state = -state
    code = MPI_SUCCESS
  end subroutine

  subroutine on_cancel(state, is_complete, code)
    integer(MPI_ADDRESS_KIND) :: state
    logical :: is_complete
    integer :: code
    if (.not. is_complete) state = state + 1
    code = MPI_SUCCESS
  end subroutine

  subroutine generalized_request()
    integer :: request, status(MPI_STATUS_SIZE), count, code
    request_state = 41
    call MPI_Grequest_start(on_query, on_free, on_cancel, request_state, request, code)
    call MPI_Cancel(request, code)
    call MPI_Grequest_complete(request, code)
    call MPI_Wait(request, status, code)
    call MPI_Get_count(status, MPI_INTEGER, count, code)
    call check(status(MPI_TAG) == 42 .and. count == 6 .and. request_state == -42, 'a generalized request')
  end subroutine
end module

program from_fortran
  use checks
  use mpi_f08
  use older_bindings, only: attributes, window_attributes, callbacks, generalized_request
  implicit none
  character(MPI_MAX_LIBRARY_VERSION_STRING) :: library
  integer(MPI_ADDRESS_KIND) :: value
  integer :: rank, length, sources, targets, sent(6), received(3)
  logical :: flag
  type(MPI_Status) :: status
  type(MPI_Comm) :: ring

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  sent = rank * [1, 2, 3, 4, 5, 6]
  call MPI_Sendrecv(sent(1:6:2), 3, MPI_INTEGER, mod(rank + 1, 3), 9, received, 3, MPI_INTEGER, MPI_ANY_SOURCE, &
                    MPI_ANY_TAG, MPI_COMM_WORLD, status)
  call check(status%MPI_TAG == 9 .and. all(received == status%MPI_SOURCE * [1, 3, 5]), 'a section is sent')
  call MPI_Recv(received, 3, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  flag = rank == 1
  call MPI_Allreduce(MPI_IN_PLACE, flag, 1, MPI_LOGICAL, MPI_LOR, MPI_COMM_WORLD)
  call check(flag, 'logicals are reduced')
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, flag)
  call check(flag .and. value >= 32767 .and. value <= huge(1), 'MPI_TAG_UB is a number in Fortran 2008')
  call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [mod(rank + 2, 3)], MPI_UNWEIGHTED, 1, [mod(rank + 1, 3)], &
                                      MPI_UNWEIGHTED, MPI_INFO_NULL, .false., ring)
  call MPI_Dist_graph_neighbors_count(ring, sources, targets, flag)
  call check(sources == 1 .and. .not. flag, 'a graph has no weights')
  call MPI_Comm_free(ring)

  call attributes()
  call window_attributes()
  call callbacks(rank)
  call generalized_request()
  call MPI_Get_library_version(library, length)
  call MPI_Finalize()
  print '(2a)', 'PASS on ', library(1:6)
end program
