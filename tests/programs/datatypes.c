/* Datatypes, packing and operations, through the C API. */
#include <limits.h>
#include <stddef.h>

#include "scenario.h"

static MPI_Datatype committed(MPI_Datatype type) {
  OK(MPI_Type_commit(&type));
  return type;
}

static void check_bounds(MPI_Datatype type, MPI_Aint lb, MPI_Aint extent) {
  MPI_Aint actual_lb = -1, actual_extent = -1;
  OK(MPI_Type_get_extent(type, &actual_lb, &actual_extent));
  EQUAL(actual_lb, lb);
  EQUAL(actual_extent, extent);
}

SCENARIO(a_column_arrives_as_a_row, .ranks = 2) {
  enum { side = 300 };
  static int matrix[side][side];
  MPI_Datatype column, step;
  OK(MPI_Type_vector(side, 1, side, MPI_INT, &column));
  OK(MPI_Type_create_resized(column, 0, sizeof(int), &step));
  OK(MPI_Type_free(&column));
  if (rank == 0) {
    for (int cell = 0; cell < side * side; ++cell) matrix[cell / side][cell % side] = cell;
    OK(MPI_Send(matrix, side, committed(step), 1, 0, WORLD));
  } else {
    OK(MPI_Recv(matrix, side * side, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
    for (int cell = 0; cell < side * side; ++cell) EQUAL(matrix[cell % side][cell / side], cell);
  }
}

SCENARIO(a_partial_structure_has_elements_but_no_count, .ranks = 1) {
  struct particle {
    double mass;
    char kind;
  } particles[2] = {{1.5, 'a'}, {2.5, 'b'}}, received[2] = {{0}};
  MPI_Datatype whole, absolute;
  MPI_Aint places[3];
  const int ones[] = {1, 1, 1};
  const MPI_Datatype members[] = {MPI_DOUBLE, MPI_CHAR, MPI_DOUBLE};
  OK(MPI_Type_create_struct(2, ones, (MPI_Aint[]){0, offsetof(struct particle, kind)}, members, &whole));
  check_bounds(whole, 0, sizeof(struct particle));
  OK(MPI_Get_address(&particles[0].mass, &places[0]));
  OK(MPI_Address(&particles[0].kind, &places[1]));
  places[2] = MPI_Aint_add(places[0], sizeof(struct particle));
  OK(MPI_Type_struct(3, ones, places, members, &absolute));

  MPI_Status status;
  int count = 0;
  OK(MPI_Sendrecv(MPI_BOTTOM, 1, committed(absolute), 0, 0, received, 2, committed(whole), 0, 0, WORLD,
                  &status));
  CHECK(received[0].kind == 'a' && received[1].mass == 2.5 && received[1].kind == 0);
  OK(MPI_Get_count(&status, whole, &count));
  EQUAL(count, MPI_UNDEFINED);
  OK(MPI_Get_elements(&status, whole, &count));
  EQUAL(count, 3);
  OK(MPI_Status_set_elements(&status, whole, 6));
  OK(MPI_Get_count(&status, whole, &count));
  EQUAL(count, 3);
}

SCENARIO(contents_outlive_the_handles_of_their_parts, .ranks = 1) {
  MPI_Datatype inner, outer, part;
  int integers[3], integer_count, address_count, type_count, combiner;
  MPI_Aint stride = 0;
  OK(MPI_Type_contiguous(3, MPI_SHORT, &inner));
  OK(MPI_Type_create_hvector(4, 2, 100, inner, &outer));
  OK(MPI_Type_free(&inner));
  OK(MPI_Type_get_envelope(outer, &integer_count, &address_count, &type_count, &combiner));
  CHECK(integer_count == 2 && address_count == 1 && type_count == 1 && combiner == MPI_COMBINER_HVECTOR);
  EQUAL(MPI_Type_get_contents(outer, 1, 1, 1, integers, &stride, &part), MPI_ERR_ARG);
  OK(MPI_Type_get_contents(outer, 3, 1, 1, integers, &stride, &part));
  CHECK(integers[0] == 4 && integers[1] == 2 && stride == 100);
  OK(MPI_Type_free(&outer));
  OK(MPI_Type_get_contents(part, 1, 0, 1, integers, NULL, &inner));
  CHECK(integers[0] == 3 && inner == MPI_SHORT);
  OK(MPI_Type_free(&part));
}

SCENARIO(large_counts_are_kept_apart, .ranks = 1) {
  const MPI_Count many = 5LL * INT_MAX;
  MPI_Datatype box, part;
  MPI_Count counts[3], lengths[4], bytes = 0;
  int integers[2], narrow = 0;
  OK(MPI_Type_create_subarray_c(1, (MPI_Count[]){2 * many}, &many, (MPI_Count[]){7}, MPI_ORDER_C, MPI_INT,
                                &box));
  OK(MPI_Type_size(box, &narrow));
  EQUAL(narrow, MPI_UNDEFINED);
  OK(MPI_Type_size_x(box, &bytes));
  EQUAL(bytes, 4 * many);
  EQUAL(MPI_Type_get_envelope(box, &narrow, &narrow, &narrow, &narrow), MPI_ERR_TYPE);
  OK(MPI_Type_get_envelope_c(box, &lengths[0], &lengths[1], &lengths[2], &lengths[3], &narrow));
  CHECK(lengths[0] == 2 && lengths[1] == 0 && lengths[2] == 3 && lengths[3] == 1);
  OK(MPI_Type_get_contents_c(box, 2, 0, 3, 1, integers, NULL, counts, &part));
  CHECK(integers[1] == MPI_ORDER_C && counts[1] == many && counts[2] == 7 && part == MPI_INT);
  EQUAL(MPI_Type_contiguous_c(many, box, &part), MPI_ERR_VALUE_TOO_LARGE);
}

SCENARIO(a_long_chain_of_datatypes_can_be_freed, .ranks = 1) {
  MPI_Datatype last, next;
  OK(MPI_Type_dup(MPI_INT, &last));
  for (int link = 0; link < 200000; ++link, last = next) {
    OK(MPI_Type_contiguous(1, last, &next));
    OK(MPI_Type_free(&last));
  }
  check_bounds(last, 0, sizeof(int));
  OK(MPI_Type_free(&last));
}

SCENARIO(datatypes_have_names_and_fortran_kinds, .ranks = 1) {
  char name[MPI_MAX_OBJECT_NAME];
  int length = 0;
  MPI_Datatype type, again;
  OK(MPI_Type_get_name(MPI_2INT, name, &length));
  CHECK(strcmp(name, "MPI_2INT") == 0 && length == 8);
  OK(MPI_Type_create_f90_real(7, MPI_UNDEFINED, &type));
  OK(MPI_Type_create_f90_real(7, MPI_UNDEFINED, &again));
  CHECK(type == again);
  check_bounds(type, 0, 8);
  EQUAL(MPI_Type_free(&type), MPI_ERR_TYPE);
  OK(MPI_Type_set_name(type, " real  "));
  OK(MPI_Type_get_name(type, name, &length));
  CHECK(strcmp(name, " real") == 0);
  EQUAL(MPI_Type_create_f90_integer(39, &type), MPI_ERR_ARG);
  OK(MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &type));
  CHECK(type == MPI_COMPLEX16);
  OK(MPI_Type_get_value_index(MPI_LONG, MPI_INT, &type));
  CHECK(type == MPI_LONG_INT);
  OK(MPI_Type_get_value_index(MPI_BYTE, MPI_INT, &type));
  CHECK(type == MPI_DATATYPE_NULL);
}

SCENARIO(packing_stays_inside_its_buffer, .ranks = 1) {
  const int given[] = {0x01020304, 5};
  int back[2] = {0}, position = 0;
  unsigned char packed[12];
  OK(MPI_Pack(given, 2, MPI_INT, packed, sizeof packed, &position, WORLD));
  EQUAL(MPI_Pack(given, 2, MPI_INT, packed, sizeof packed, &position, WORLD), MPI_ERR_TRUNCATE);
  EQUAL(position, sizeof given);
  position = 0;
  OK(MPI_Unpack(packed, sizeof given, &position, back, 2, MPI_INT, WORLD));
  CHECK(memcmp(given, back, sizeof given) == 0);
  position = -1;
  EQUAL(MPI_Unpack(packed, sizeof packed, &position, back, 1, MPI_INT, WORLD), MPI_ERR_ARG);

  MPI_Aint place = 1;
  OK(MPI_Pack_external("external32", given, 1, MPI_INT, packed, sizeof packed, &place));
  CHECK(place == 5 && memcmp(packed + 1, "\1\2\3\4", 4) == 0);
  EQUAL(MPI_Pack_external_size("native", 1, MPI_INT, &place), MPI_ERR_UNSUPPORTED_DATAREP);
}

SCENARIO(bad_datatype_arguments_give_their_class, .ranks = 1) {
  MPI_Datatype type = MPI_INT, copy;
  int one = 1, minus = -1, value = 0;
  EQUAL(MPI_Type_free(&type), MPI_ERR_TYPE);
  EQUAL(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT);
  EQUAL(MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &type), MPI_ERR_TYPE);
  EQUAL(MPI_Type_contiguous(1, (MPI_Datatype)WORLD, &type), MPI_ERR_TYPE);
  EQUAL(MPI_Type_contiguous(1, MPI_INT, NULL), MPI_ERR_ARG);
  EQUAL(MPI_Type_indexed(1, &minus, &one, MPI_INT, &type), MPI_ERR_COUNT);
  EQUAL(MPI_Type_indexed(1, &one, NULL, MPI_INT, &type), MPI_ERR_ARG);
  EQUAL(MPI_Type_create_subarray(1, &one, &one, &one, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
  EQUAL(MPI_Type_create_subarray(-1, NULL, NULL, NULL, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_DIMS);
  EQUAL(MPI_Type_create_darray(1, 0, 1, &one, &one, &one, &one, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
  OK(MPI_Type_contiguous(1, MPI_INT, &type));
  EQUAL(MPI_Send(&value, 1, type, MPI_PROC_NULL, 0, WORLD), MPI_ERR_TYPE);
  copy = type;
  OK(MPI_Type_free(&type));
  EQUAL(MPI_Type_size(copy, &value), MPI_ERR_TYPE);
}

static MPI_Datatype seen_type;

static void append_digit(void* in, void* inout, MPI_Count* count, MPI_Datatype* type) {
  seen_type = *type;
  for (MPI_Count index = 0; index < *count; ++index) ((int*)inout)[index] += 10 * ((int*)in)[index];
}

SCENARIO(an_operation_gets_its_operands_and_its_datatype, .ranks = 1) {
  int left[] = {1, 2}, right[] = {3, 4}, commutes = 1;
  MPI_Op op = MPI_SUM;
  MPI_Datatype twin;
  EQUAL(MPI_Op_free(&op), MPI_ERR_OP);
  OK(MPI_Op_create_c(append_digit, 0, &op));
  OK(MPI_Op_commutative(op, &commutes));
  OK(MPI_Reduce_local(left, right, 2, MPI_INT, op));
  CHECK(!commutes && right[0] == 13 && right[1] == 24 && seen_type == MPI_INT);
  OK(MPI_Type_dup(MPI_INT, &twin));
  OK(MPI_Reduce_local(left, right, 1, twin, op));
  CHECK(seen_type == twin);
  OK(MPI_Op_free(&op));
  EQUAL(MPI_Reduce_local(left, right, 2, MPI_INT, op), MPI_ERR_OP);
  EQUAL(MPI_Reduce_local(left, right, 2, MPI_FLOAT, MPI_BOR), MPI_ERR_OP);
  EQUAL(MPI_Reduce_local(left, left, 2, MPI_INT, MPI_SUM), MPI_ERR_BUFFER);
  EQUAL(MPI_Reduce_local(MPI_IN_PLACE, left, 2, MPI_INT, MPI_SUM), MPI_ERR_BUFFER);
}

SCENARIO(a_message_must_not_end_inside_a_scattered_element, .ranks = 1) {
  const char sent[6] = {0};
  int room[3];
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(2, 1, 2, MPI_INT, &spaced));
  OK(MPI_Type_commit(&spaced));
  EQUAL(MPI_Sendrecv(sent, 6, MPI_CHAR, 0, 0, room, 1, spaced, 0, 0, WORLD, MPI_STATUS_IGNORE), MPI_ERR_TYPE);
  OK(MPI_Sendrecv(room, 1, MPI_INT, 0, 0, (int[3]){0}, 1, spaced, 0, 0, WORLD, MPI_STATUS_IGNORE));
  OK(MPI_Type_free(&spaced));
}
