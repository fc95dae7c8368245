# Builds the example against an installed Tutti:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.12)
project(tutti_examples CXX)

find_package(Tutti 0.1 REQUIRED)

add_executable(allreduce allreduce.cc)
target_link_libraries(allreduce PRIVATE Tutti::tutti)
