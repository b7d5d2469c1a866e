# A user's project. Troupe's own build does not include it.
cmake_minimum_required(VERSION 3.16)
project(user C CXX)

find_package(MPI 5.0 REQUIRED)
add_executable(by_find_mpi ../../samples/hello.c)
target_link_libraries(by_find_mpi PRIVATE MPI::MPI_C)

find_package(Troupe REQUIRED)
add_executable(by_package ../../samples/hello.c)
target_link_libraries(by_package PRIVATE Troupe::mpi)
