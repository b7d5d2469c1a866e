troupe_library(model . troupe_os)
set_source_files_properties(reduction_kernels.cpp PROPERTIES COMPILE_OPTIONS -fopenmp-simd)
