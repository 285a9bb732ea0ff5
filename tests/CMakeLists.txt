find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Tests spend their time in drivers, so they are compiled for a quick build.
add_compile_options(-O0)
include_directories(. ${PROJECT_SOURCE_DIR}/common)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# A test with LABELS, on the device DEVICE, in the folder of the conformance kernels.
function(stoker_test name labels device)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/conformance/kernels)
  set_tests_properties(${name} PROPERTIES LABELS "${labels}" SKIP_RETURN_CODE 77 TIMEOUT 900 ENVIRONMENT
    "STOKER_DEVICE=${device};STOKER_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache/${name}")
endfunction()

add_library(device_main STATIC device_main.cpp)
target_link_libraries(device_main PUBLIC stoker::stoker GTest::gtest)

file(GLOB sources CONFIGURE_DEPENDS conformance/*.cpp)
add_executable(conformance ${sources})
target_link_libraries(conformance PRIVATE device_main nearest_search)
foreach(device opencl:cpu opencl:gpu cuda sycl)
  string(REPLACE ":" "-" name ${device})
  stoker_test(conformance-${name} conformance ${device} conformance)
endforeach()

if(CUDAToolkit_FOUND)
  add_executable(translate_for_cuda programs/translate_for_cuda.cpp)
  target_link_libraries(translate_for_cuda PRIVATE stoker_language stoker_nvrtc)
  set_target_properties(translate_for_cuda PROPERTIES BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
endif()
