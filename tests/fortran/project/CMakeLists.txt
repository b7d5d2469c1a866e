# A user's project. Troupe's own build does not include it.
cmake_minimum_required(VERSION 3.16)
project(user Fortran)

find_package(MPI 5.0 REQUIRED)
if(NOT (MPI_Fortran_HAVE_F77_HEADER AND MPI_Fortran_HAVE_F90_MODULE AND MPI_Fortran_HAVE_F08_MODULE))
  message(FATAL_ERROR "An interface was not found")
endif()
add_executable(by_find_mpi hello.f90)
target_link_libraries(by_find_mpi PRIVATE MPI::MPI_Fortran)
