# Builds the examples against an installed Tutti:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.12)
project(tutti_examples C CXX)

find_package(Tutti 0.1 REQUIRED)

add_executable(allreduce allreduce.cc)
target_link_libraries(allreduce PRIVATE Tutti::tutti)

add_executable(allreduce_c allreduce.c)
target_link_libraries(allreduce_c PRIVATE Tutti::tutti)

add_executable(jacobi jacobi.cc)
target_link_libraries(jacobi PRIVATE Tutti::tutti)

add_executable(recovery recovery.cc)
target_link_libraries(recovery PRIVATE Tutti::tutti)

find_package(MPI COMPONENTS CXX)
if(MPI_FOUND)
  add_executable(library mpi/library.cc)
  target_link_libraries(library PRIVATE Tutti::tutti MPI::MPI_CXX)
endif()
