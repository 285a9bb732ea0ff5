# A whole project of your own, on an installed Stoker:
#   cmake -B out -DCMAKE_PREFIX_PATH=PREFIX && cmake --build out && out/hello
cmake_minimum_required(VERSION 3.22)
project(hello CXX)

find_package(stoker 0.1 REQUIRED)
add_executable(hello hello.cpp)
target_link_libraries(hello PRIVATE stoker::stoker)
