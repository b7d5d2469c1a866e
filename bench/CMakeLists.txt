# compare.py builds these with each MPI's own mpicc. They are compiled here to keep them compiling.
file(GLOB benchmarks CONFIGURE_DEPENDS *.c)
add_library(benchmarks OBJECT ${benchmarks})
set_target_properties(benchmarks PROPERTIES UNITY_BUILD OFF)
target_link_libraries(benchmarks PRIVATE mpi_abi)
