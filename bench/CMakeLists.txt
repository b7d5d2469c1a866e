# compare.py builds these with each MPI's own mpicc. They are compiled here to keep them compiling.
file(GLOB benchmarks CONFIGURE_DEPENDS *.c)
add_library(benchmarks OBJECT ${benchmarks})
set_target_properties(benchmarks PROPERTIES UNITY_BUILD OFF)
target_link_libraries(benchmarks PRIVATE mpi_abi)

# actors.py builds this with mpicxx.
add_library(actor_benchmarks OBJECT actors.cpp)
target_link_libraries(actor_benchmarks PRIVATE troupe_native)

# The baseline of inspection.py.
option(TROUPE_UNINSPECTABLE "Leave out what ranks do for the troupe command" OFF)
target_compile_definitions(troupe_rank PUBLIC $<$<BOOL:${TROUPE_UNINSPECTABLE}>:TROUPE_UNINSPECTABLE>)
