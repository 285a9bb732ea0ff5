# A project of your own that keeps its kernels in .cl files, on an installed Stoker:
#   cmake -B out -DCMAKE_PREFIX_PATH=PREFIX && cmake --build out && out/pi
cmake_minimum_required(VERSION 3.22)
project(pi CXX)

find_package(stoker 0.1 REQUIRED)
add_executable(pi pi.cpp)
stoker_embed(pi kernels darts.cl)
target_link_libraries(pi PRIVATE stoker::stoker)
