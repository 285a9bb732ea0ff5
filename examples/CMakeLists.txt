find_package(ZLIB REQUIRED)

add_executable(hello hello/hello.cpp)
target_link_libraries(hello PRIVATE stoker::stoker)

add_executable(pi pi/pi.cpp)
stoker_embed(pi kernels pi/darts.cl)
target_link_libraries(pi PRIVATE stoker::stoker)

add_library(nearest_search STATIC nearest/idx.cpp nearest/search.cpp)
stoker_embed(nearest_search nearest nearest/search.cl)
target_include_directories(nearest_search PUBLIC . ${PROJECT_SOURCE_DIR}/common)
target_link_libraries(nearest_search PUBLIC stoker::stoker PRIVATE ZLIB::ZLIB)

add_executable(nearest nearest/main.cpp)
target_link_libraries(nearest PRIVATE nearest_search CLI11::CLI11)

add_executable(serve serve/main.cpp)
target_link_libraries(serve PRIVATE nearest_search CLI11::CLI11)

if(TARGET stoker_dpcpp)
  stoker_icpx(sycl_usm_program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/sycl_usm
              ${CMAKE_CURRENT_SOURCE_DIR}/sycl_usm/sycl_usm.cpp
              $<TARGET_FILE:stoker> -Wl,-rpath,$ORIGIN/../lib)
endif()
