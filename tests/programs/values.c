/* Attributes, groups, info, error codes and the other calls that involve no second process. */
#include <stdint.h>

#include "scenario.h"

static char deleted[16];
static int verdict = MPI_SUCCESS;

static int note_deletion(MPI_Comm comm, int key, void* value, void* state) {
  (void)comm, (void)key, (void)state;
  if (verdict == MPI_SUCCESS) deleted[strlen(deleted)] = *(char*)value;
  return verdict;
}

static int note_type_deletion(MPI_Datatype type, int key, void* value, void* state) {
  int bytes = 0;
  OK(MPI_Type_size(type, &bytes));
  return note_deletion(MPI_COMM_NULL, key, value, state);
}

static int delete_another(MPI_Comm comm, int key, void* value, void* other_key) {
  int is_over = 1;
  OK(MPI_Finalized(&is_over));
  CHECK(!is_over);
  OK(MPI_Comm_delete_attr(comm, *(int*)other_key));
  OK(MPI_Comm_free_keyval(&key));
  return note_deletion(comm, key, value, NULL);
}

static int refuse_to_copy(MPI_Datatype type, int key, void* state, void* in, void* out, int* flag) {
  (void)type, (void)key, (void)state, (void)in, (void)out, (void)flag;
  return MPI_ERR_SIZE;
}

SCENARIO(finalize_deletes_attributes_latest_first, .ranks = 1, .bare = true) {
  int keys[4];
  OK(MPI_Init(NULL, NULL));
  for (int key = 0; key < 3; ++key) OK(MPI_Keyval_create(MPI_NULL_COPY_FN, note_deletion, &keys[key], NULL));
  OK(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_another, &keys[3], &keys[0]));
  OK(MPI_Attr_put(MPI_COMM_SELF, keys[2], "r"));
  for (int key = 0; key < 4; ++key) OK(MPI_Comm_set_attr(MPI_COMM_SELF, keys[key], &"abcd"[key]));
  OK(MPI_Keyval_free(&keys[1]));
  OK(MPI_Finalize());
  CHECK(strcmp(deleted, "radcb") == 0);
}

SCENARIO(a_failing_callback_fails_its_call_and_loses_nothing, .ranks = 1) {
  int copied, refused, found = 0;
  char* value = NULL;
  MPI_Datatype type, twin;
  OK(MPI_Type_create_keyval(MPI_TYPE_DUP_FN, note_type_deletion, &copied, NULL));
  OK(MPI_Type_create_keyval(refuse_to_copy, MPI_TYPE_NULL_DELETE_FN, &refused, NULL));
  OK(MPI_Type_set_attr(MPI_INT, copied, "x"));
  OK(MPI_Type_dup(MPI_INT, &type));
  OK(MPI_Type_set_attr(type, refused, NULL));
  EQUAL(MPI_Type_dup(type, &twin), MPI_ERR_SIZE);
  CHECK(twin == MPI_DATATYPE_NULL && strcmp(deleted, "x") == 0);
  verdict = MPI_ERR_DISP;
  EQUAL(MPI_Type_free(&type), MPI_ERR_DISP);
  OK(MPI_Type_get_attr(type, copied, &value, &found));
  CHECK(found && *value == 'x');
  verdict = MPI_SUCCESS;
  OK(MPI_Type_free(&type));
  CHECK(strcmp(deleted, "xx") == 0);
  EQUAL(MPI_Comm_set_attr(WORLD, copied, NULL), MPI_ERR_KEYVAL);
}

SCENARIO(a_duplicate_gets_the_attributes_that_ask_to_be_copied, .ranks = 2) {
  int kept, dropped, found = 0;
  char* value = NULL;
  MPI_Comm twin;
  MPI_Request request;
  OK(MPI_Comm_create_keyval(MPI_COMM_DUP_FN, note_deletion, &kept, NULL));
  OK(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_deletion, &dropped, NULL));
  OK(MPI_Comm_set_attr(WORLD, kept, "k"));
  OK(MPI_Comm_set_attr(WORLD, dropped, "d"));
  OK(MPI_Comm_idup(WORLD, &twin, &request));
  OK(MPI_Comm_set_attr(WORLD, kept, "l"));
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  OK(MPI_Comm_get_attr(twin, dropped, &value, &found));
  CHECK(!found);
  OK(MPI_Comm_free(&twin));
  CHECK(strcmp(deleted, "kk") == 0);
}

SCENARIO(predefined_attributes_can_only_be_read, .ranks = 1) {
  int *value = NULL, found = 0, key = MPI_TAG_UB;
  OK(MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &value, &found));
  CHECK(found && *value >= 32767);
  OK(MPI_Attr_get(WORLD, MPIX_FT, &value, &found));
  CHECK(found && *value);
  EQUAL(MPI_Comm_set_attr(WORLD, MPI_TAG_UB, NULL), MPI_ERR_KEYVAL);
  EQUAL(MPI_Comm_free_keyval(&key), MPI_ERR_KEYVAL);
  EQUAL(MPI_Comm_get_attr(WORLD, MPI_KEYVAL_INVALID, &value, &found), MPI_ERR_KEYVAL);
}

SCENARIO(groups_select_and_translate_ranks, .ranks = 4) {
  MPI_Group world, odd, even, both, none;
  int result = 0, ranks[3];
  OK(MPI_Comm_group(WORLD, &world));
  OK(MPI_Group_range_incl(world, 1, (int[][3]){{3, 0, -2}}, &odd));
  OK(MPI_Group_excl(world, 2, (int[]){1, 3}, &even));
  OK(MPI_Group_rank(odd, &result));
  EQUAL(result, rank % 2 == 0 ? MPI_UNDEFINED : (3 - rank) / 2);
  OK(MPI_Group_translate_ranks(world, 3, (int[]){1, 2, MPI_PROC_NULL}, odd, ranks));
  CHECK(ranks[0] == 1 && ranks[1] == MPI_UNDEFINED && ranks[2] == MPI_PROC_NULL);
  OK(MPI_Group_union(odd, even, &both));
  OK(MPI_Group_compare(both, world, &result));
  EQUAL(result, MPI_SIMILAR);
  OK(MPI_Group_intersection(odd, even, &none));
  CHECK(none == MPI_GROUP_EMPTY);
  OK(MPI_Group_free(&none));
  EQUAL(MPI_Group_free(&none), MPI_ERR_GROUP);
  EQUAL(MPI_Group_incl(world, 2, (int[]){1, 1}, &none), MPI_ERR_RANK);
  EQUAL(MPI_Group_translate_ranks(odd, 1, (int[]){2}, world, ranks), MPI_ERR_RANK);
}

SCENARIO(info_works_before_mpi_starts, .ranks = 2, .bare = true) {
  MPI_Info hints, launch;
  char text[MPI_MAX_INFO_KEY];
  int found = 0, room = 3;
  OK(MPI_Info_create(&hints));
  OK(MPI_Info_set(hints, "colour", "green"));
  OK(MPI_Info_get_string(hints, "colour", &room, text, &found));
  CHECK(found && room == 6 && strcmp(text, "gr") == 0);
  OK(MPI_Info_create_env(0, NULL, &launch));
  OK(MPI_Info_get(launch, "maxprocs", 1, text, &found));
  CHECK(found && strcmp(text, "2") == 0);

  OK(MPI_Init(NULL, NULL));
  OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
  EQUAL(MPI_Info_delete(hints, "size"), MPI_ERR_INFO_NOKEY);
  EQUAL(MPI_Info_get_nthkey(hints, 1, text), MPI_ERR_ARG);
  EQUAL(MPI_Info_set(MPI_INFO_ENV, "a", "b"), MPI_ERR_INFO);
  EQUAL(MPI_Info_get_nkeys(MPI_INFO_NULL, &found), MPI_ERR_INFO);
  OK(MPI_Finalize());
  OK(MPI_Info_get_nthkey(hints, 0, text));
  CHECK(strcmp(text, "colour") == 0);
  OK(MPI_Info_free(&hints));
}

SCENARIO(every_error_class_has_words_and_the_latest_error_its_cause, .ranks = 1) {
  char text[MPI_MAX_ERROR_STRING];
  int length = 0, kind = 0;
  for (int code = MPI_SUCCESS; code <= MPI_ERR_ABI; ++code) {
    OK(MPI_Error_string(code, text, &length));
    EQUAL(strstr(text, "unknown error") != NULL, code == MPI_ERR_UNKNOWN);
  }
  OK(MPI_Error_string(MPI_Send(NULL, 0, MPI_INT, 0, -77, WORLD), text, &length));
  CHECK(strstr(text, "-77") != NULL && length == (int)strlen(text));
  EQUAL(MPI_Error_class(-5, &kind), MPI_ERR_ARG);
}

SCENARIO(added_errors_are_removed_from_the_inside_out, .ranks = 1) {
  char text[MPI_MAX_ERROR_STRING];
  int kind, code, result = 0, *last = NULL;
  OK(MPI_Add_error_class(&kind));
  OK(MPI_Add_error_code(kind, &code));
  OK(MPI_Add_error_string(code, "out of cheese"));
  OK(MPI_Comm_get_attr(WORLD, MPI_LASTUSEDCODE, &last, &result));
  CHECK(kind > MPI_ERR_LASTCODE && *last >= kind);
  OK(MPI_Error_class(code, &result));
  EQUAL(result, kind);
  OK(MPI_Error_string(code, text, &result));
  CHECK(strcmp(text, "out of cheese") == 0);
  EQUAL(MPI_Add_error_string(MPI_ERR_TAG, "no"), MPI_ERR_ARG);
  EQUAL(MPI_Remove_error_class(kind), MPI_ERR_OTHER);
  EQUAL(MPI_Remove_error_code(code), MPI_ERR_OTHER);
  OK(MPI_Remove_error_string(code));
  OK(MPI_Remove_error_code(code));
  OK(MPI_Remove_error_class(kind));
  EQUAL(MPI_Error_class(kind, &result), MPI_ERR_ARG);
}

SCENARIO(memory_is_aligned_and_freed_once, .ranks = 1) {
  MPI_Info hints;
  void* memory = NULL;
  OK(MPI_Info_create(&hints));
  OK(MPI_Info_set(hints, "mpi_minimum_memory_alignment", "65536"));
  OK(MPI_Alloc_mem(10, hints, &memory));
  EQUAL((uintptr_t)memory % 65536, 0);
  OK(MPI_Free_mem(memory));
  EQUAL(MPI_Free_mem(memory), MPI_ERR_BASE);
  EQUAL(MPI_Alloc_mem(INTPTR_MAX / 2, MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM);
}

SCENARIO(other_languages_get_integers_and_set_their_sizes_once, .ranks = 1) {
  MPI_Info sizes;
  int truth = -1, falsehood = 0, is_set = 0;
  OK(MPI_Abi_get_fortran_info(&sizes));
  CHECK(sizes == MPI_INFO_NULL);
  OK(MPI_Info_create(&sizes));
  CHECK(MPI_Info_fromint(MPI_Info_toint(sizes)) == sizes && MPI_Comm_f2c(MPI_Comm_c2f(WORLD)) == WORLD);
  OK(MPI_Info_set(sizes, "mpi_integer_size", "8"));
  EQUAL(MPI_Abi_set_fortran_info(sizes), MPI_ERR_ABI);
  OK(MPI_Info_set(sizes, "mpi_integer_size", "4"));
  OK(MPI_Abi_set_fortran_info(sizes));
  EQUAL(MPI_Abi_set_fortran_info(sizes), MPI_ERR_ABI);
  OK(MPI_Abi_set_fortran_booleans(sizeof truth, &truth, &falsehood));
  truth = 0;
  OK(MPI_Abi_get_fortran_booleans(sizeof truth, &truth, &falsehood, &is_set));
  CHECK(is_set && truth == -1);
  int both = -1;
  OK(MPI_Reduce_local(&truth, &both, 1, MPI_LOGICAL, MPI_LAND));
  EQUAL(both, truth);
}
