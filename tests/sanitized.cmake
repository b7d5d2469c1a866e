# How the tests run in a build with sanitizers. support/sanitizer_log.hpp is what makes a report fail a test.

set(support ${CMAKE_CURRENT_SOURCE_DIR}/support)
# Tests ask for more memory than there is, and set the limit of core files. Up to GCC 13 the sanitizers now and
# then misjudge the size of a library's thread-local storage, and die.
set(common allocator_may_return_null=1:disable_coredump=0:intercept_tls_get_addr=0)
set(environment
    # Tests preload libraries.
    ASAN_OPTIONS=${common}:verify_asan_link_order=0
    # mpiexec may have threads when it forks its node supervisor. ThreadSanitizer checks only those of other hosts.
    # A suppression needs the stack of the earlier access, which a short history has forgotten.
    TSAN_OPTIONS=${common}:die_after_fork=0:history_size=7:atexit_sleep_ms=0:suppressions='${support}/races.supp'
    LSAN_OPTIONS=suppressions='${support}/leaks.supp':print_suppressions=0
    UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
    "TROUPE_CC=${CMAKE_C_COMPILER} -fsanitize=${TROUPE_SANITIZE}"
    "TROUPE_CXX=${CMAKE_CXX_COMPILER} -fsanitize=${TROUPE_SANITIZE}")
if(TROUPE_SANITIZE MATCHES thread)
  # A rank behind a wrapper gets the auditor, under which glibc has too little room for ThreadSanitizer.
  list(APPEND environment GLIBC_TUNABLES=glibc.rtld.optional_static_tls=1048576)
endif()
get_property(tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${tests} PROPERTIES ENVIRONMENT "${environment}")

function(leave_out test)
  list(TRANSFORM ARGN PREPEND BOOST_TEST_RUN_FILTERS=path_list_append:!)
  set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT_MODIFICATION ${ARGN})
endfunction()

# Their programs are built without the sanitizer: against another MPI, from packages, or for valgrind.
leave_out(jobs foreign packaged_mpi4py installation memory_checkers direct_launch
          release_0_1_0/programs_that_were_compiled_*)
set_tests_properties(fortran_tests PROPERTIES DISABLED ON)
set_target_properties(mpich_layer mpich_abi openmpi_layer openmpi_abi openmpi_fortran PROPERTIES EXCLUDE_FROM_ALL ON)
set_property(DIRECTORY ${PROJECT_SOURCE_DIR}/bench PROPERTY EXCLUDE_FROM_ALL ON)

# A sanitizer needs memory, descriptors and processes of its own, and takes over the report of a crash.
leave_out(jobs limits inspecting/a_crash_comes_with_its_call_stack)

# A process image cannot hold a sanitizer's shadow memory.
leave_out(jobs process_images* slurm/a_healed_job_* healed_* preemption kept_installation
          detached/an_unmodified_program_* host_changes/a_drain_* host_changes/a_lost_host_*
          host_changes/a_spare_host_* host_changes/a_detached_job_* host_changes/a_job_on_one_host_gains_*
          host_changes/the_job_follows_* chaos_* encryption/the_copies_of_a_checkpoint_*
          checkpoints/a_copy_of_the_program_* healing/main_runs_once_* healing/it_takes_over_*
          healing/a_program_that_is_rebuilt_* healing/files_go_on_* healing/without_images_*
          healing/across_hosts/copies_are_made_again_*)
set(needs_images
    healing/every_rank_is_replaced* healing/spares_take_over* healing/a_checkpoint_outlives* healing/what_was_made_*
    healing/no_thread_sees_* healing/time_does_not_* healing/crashes_with_progress_* healing/kills_weigh_*
    healing/a_checkpoint_carries_* healing/a_revocation_rolls_* resizing/an_array_is_cut_* resizing/a_block_must_*)
leave_out(scenarios ${needs_images})
leave_out(scenarios_across_hosts ${needs_images})

# Under a sanitizer, MPI_Alloc_mem gives memory of malloc's.
leave_out(scenarios own_memory/memory_of_alloc_mem_needs_neither_*)

# The simulator changes stacks, which the sanitizers are not told of.
leave_out(unit_supervisor simulated_* a_seed_replays_*)

# They measure memory, which a sanitizer multiplies.
leave_out(jobs dynamic/spawning_leaks_nothing)
set(measures_memory point_to_point/a_fast_sender_cannot_fill_a_slow_receivers_memory)
leave_out(scenarios ${measures_memory})
leave_out(scenarios_across_hosts ${measures_memory}*)

if(TROUPE_SANITIZE MATCHES thread)
  # Each of its many values passes through CAF's mailbox, and so costs a report that is then suppressed.
  leave_out(scenarios actors/values_arrive_*)
  leave_out(scenarios_across_hosts actors/values_arrive_*)
  # It polls a word of its window while the progress thread writes there, which MPI allows and C does not.
  leave_out(scenarios_across_hosts window_accesses/a_progress_thread_answers*)
  # They need a process whose threads all wait, and the sanitizer's own thread never does.
  leave_out(jobs inspecting/why_names_the_culprits running_jobs/rule_18_the_status_* stuck_actors)
  # The room for thread-local storage above is more than munged's threads have.
  leave_out(jobs under_slurm slurm)
endif()
