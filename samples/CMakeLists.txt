# Each sample also builds alone, with mpicc or mpicxx.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB samples CONFIGURE_DEPENDS *.c)
foreach(sample ${samples})
  cmake_path(GET sample STEM name)
  add_executable(sample_${name} ${sample})
  set_target_properties(sample_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(sample_${name} PRIVATE mpi_abi)
endforeach()

file(GLOB actor_samples CONFIGURE_DEPENDS *.cpp)
foreach(sample ${actor_samples})
  cmake_path(GET sample STEM name)
  add_executable(sample_${name} ${sample})
  set_target_properties(sample_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(sample_${name} PRIVATE troupe_native)
endforeach()
