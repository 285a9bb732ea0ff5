find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Tests spend their time in drivers, so they are compiled for a quick build.
add_compile_options(-O0)
set(CMAKE_UNITY_BUILD ON)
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

# Mesa's rusticl, on the CPU. It would take most of a minute for 2^32 items.
stoker_test(conformance-rusticl conformance opencl ${CMAKE_COMMAND} -E env RUSTICL_ENABLE=llvmpipe
            OCL_ICD_VENDORS=/etc/OpenCL/vendors/rusticl.icd $<TARGET_FILE:conformance>
            --gtest_filter=-*TwoToThe32*)

# A copy of the library, beside which the CUDA plug-in is one that runs kernels on the host. A program
# gets it by having the folder first in LD_LIBRARY_PATH.
set(host_cuda ${CMAKE_CURRENT_BINARY_DIR}/host-cuda)
add_library(host_cuda MODULE host_cuda/driver.cpp)
target_link_libraries(host_cuda PRIVATE stoker_base)
stoker_embed(host_cuda host_cuda host_cuda/intrinsics.hpp
             VERSIONED_BY ${CMAKE_CURRENT_SOURCE_DIR}/host_cuda/driver.cpp)
set_target_properties(host_cuda PROPERTIES
  PREFIX "" OUTPUT_NAME cuda LIBRARY_OUTPUT_DIRECTORY ${host_cuda}/stoker)
file(MAKE_DIRECTORY ${host_cuda}/stoker)
foreach(name gloo.so mpi.so nccl.so)
  file(CREATE_LINK ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/stoker/${name} ${host_cuda}/stoker/${name} SYMBOLIC)
endforeach()
add_library(mock_nccl MODULE host_cuda/mock_nccl.cpp)
set_target_properties(mock_nccl PROPERTIES
  OUTPUT_NAME nccl SUFFIX .so.2 LIBRARY_OUTPUT_DIRECTORY ${host_cuda}/nccl CXX_VISIBILITY_PRESET default)
set(library_copy ${host_cuda}/libstoker.so.${stoker_release})
add_custom_command(OUTPUT ${library_copy} DEPENDS stoker
                   COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:stoker> ${library_copy})
add_custom_target(host_cuda_library ALL DEPENDS ${library_copy} host_cuda)
stoker_test(conformance-cuda-on-host conformance cuda conformance
            --gtest_filter=Language/*:Conformance.*:Tiles.*:Images.*:Graphs.*)
set_tests_properties(conformance-cuda-on-host PROPERTIES
  ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${host_cuda})

# Oclgrind interprets unoptimised code, as it lacks some of what the optimiser produces.
set(oclgrind oclgrind --data-races --local-mem-size 65536 --build-options -O0)
stoker_test(conformance-oclgrind conformance opencl ${CMAKE_CURRENT_SOURCE_DIR}/if-installed
            ${oclgrind} $<TARGET_FILE:conformance>)
set_tests_properties(conformance-oclgrind PROPERTIES
  ENVIRONMENT_MODIFICATION STOKER_POOL=set:passthrough
  FAIL_REGULAR_EXPRESSION "Invalid (read|write);data race;Work-group divergence;FATAL ERROR")

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit ${sources} ${PROJECT_SOURCE_DIR}/src/backend/opencl/log.cpp
                    ${PROJECT_SOURCE_DIR}/src/backend/opencl/amd_topology.cpp
                    ${PROJECT_SOURCE_DIR}/apps/class2d/method/host_fft.cpp
                    ${PROJECT_SOURCE_DIR}/src/layer/launch_times.cpp
                    ${PROJECT_SOURCE_DIR}/src/layer/queue_track.cpp)
target_include_directories(unit PRIVATE ${PROJECT_SOURCE_DIR}/apps/class2d ${PROJECT_SOURCE_DIR}/common)
target_link_libraries(unit PRIVATE stoker_nvrtc stoker_batch stoker_cluster GTest::gtest_main rapidcheck)
if(TBB_FOUND AND NOT STOKER_SANITIZER)
  set_property(SOURCE unit/scheduler_test.cpp PROPERTY COMPILE_DEFINITIONS STOKER_HAS_TBB)
  target_link_libraries(unit PRIVATE TBB::tbb)
endif()
stoker_test(unit fast auto ${CMAKE_COMMAND} -E env RC_PARAMS=seed=1 $<TARGET_FILE:unit>)

add_executable(interop_opencl interop/opencl_test.cpp)
target_link_libraries(interop_opencl PRIVATE device_main PkgConfig::OpenCL)
stoker_test(interop-opencl-cpu fast opencl:cpu interop_opencl)
stoker_test(interop-opencl-gpu gpu opencl:gpu interop_opencl)

if(TARGET stoker_dpcpp)
  add_executable(interop_sycl interop/sycl_test.cpp)
  target_link_libraries(interop_sycl PRIVATE device_main stoker_dpcpp)
  set_target_properties(interop_sycl PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/../lib)
  target_link_options(interop_sycl PRIVATE LINKER:--allow-shlib-undefined)
  stoker_test(interop-sycl interop sycl interop_sycl)
  stoker_icpx(plain_sycl_program ${CMAKE_CURRENT_BINARY_DIR}/plain_sycl
              ${CMAKE_CURRENT_SOURCE_DIR}/programs/plain_sycl.cpp)
  stoker_test(conformance-sycl-sub-groups conformance sycl:cpu ${CMAKE_COMMAND} -E env
              STOKER_CPU_SUB_GROUPS=1 $<TARGET_FILE:conformance> --gtest_filter=Tiles.*:*SubGroup*)
endif()

# An OpenCL layer with which a driver poses as another device.
add_library(posing_layer MODULE programs/posing_layer.cpp)
target_include_directories(posing_layer PRIVATE ${OpenCL_INCLUDE_DIRS})
set_target_properties(posing_layer PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(plain_opencl programs/plain_opencl.cpp)
target_include_directories(plain_opencl PRIVATE ${PROJECT_SOURCE_DIR}/bench/peers)
target_link_libraries(plain_opencl PRIVATE PkgConfig::OpenCL Threads::Threads)

add_library(piglit_through_stoker MODULE piglit/through_stoker.cpp)
target_link_libraries(piglit_through_stoker PRIVATE stoker::stoker PkgConfig::OpenCL ${CMAKE_DL_LIBS})
set_target_properties(piglit_through_stoker PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(scenarios programs/scenarios.cpp)
target_link_libraries(scenarios PRIVATE stoker::stoker)

add_executable(ranks programs/ranks.cpp)
target_link_libraries(ranks PRIVATE stoker::stoker)
target_compile_options(ranks PRIVATE -O1)
if(MPI_C_FOUND)
  add_executable(own_mpi programs/own_mpi.cpp)
  target_link_libraries(own_mpi PRIVATE stoker::stoker stoker_mpi_library)
endif()

add_subdirectory(${PROJECT_SOURCE_DIR}/manual/uses uses)

find_package(Python REQUIRED)
set(pytest ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider --build=${PROJECT_BINARY_DIR})
set(folder ${CMAKE_CURRENT_SOURCE_DIR}/python)
stoker_test(programs programs "" ${pytest} -n 2 --dist loadfile ${folder}
            --ignore=${folder}/test_wheel.py --ignore=${folder}/test_installs.py)
stoker_test(installs installs "" ${pytest} ${folder}/test_wheel.py ${folder}/test_installs.py)
set_tests_properties(programs installs PROPERTIES TIMEOUT 3000)

# The CUDA plug-in's own code for cuBLAS and cuFFT, over a mock of those that runs on the host.
if(TARGET CUDA::cublas AND TARGET CUDA::cufft AND STOKER_PYTHON AND NOT STOKER_SANITIZER)
  add_library(mock_libraries SHARED host_cuda/mock_libraries.cpp)
  target_include_directories(mock_libraries SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_options(mock_libraries PRIVATE -O1)
  set_target_properties(mock_libraries PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${host_cuda})
  foreach(name libcublas.so.13 libcufft.so.12)
    file(CREATE_LINK libmock_libraries.so ${host_cuda}/${name} SYMBOLIC)
  endforeach()
  foreach(name api cublas cufft toolkit_library)
    target_sources(host_cuda PRIVATE ${PROJECT_SOURCE_DIR}/src/backend/cuda/${name}.cpp)
  endforeach()
  target_compile_definitions(host_cuda PRIVATE STOKER_HAS_MOCK_LIBRARIES STOKER_TOOLKIT_LIBRARIES="")
  target_link_libraries(host_cuda PRIVATE mock_libraries)
  stoker_test(libraries-cuda-on-host programs "" ${CMAKE_COMMAND} -E env STOKER_TEST_SEEDS=0:300
              ${pytest} -k "cuda and not large" ${folder}/test_matmul.py ${folder}/test_fft.py)
  set_tests_properties(libraries-cuda-on-host PROPERTIES
    ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${host_cuda})
endif()

if(CUDAToolkit_FOUND AND NOT STOKER_SANITIZER)
  # The tests' one file of CUDA C++, compiled by hand so that CMake need not enable the language.
  set(object ${CMAKE_CURRENT_BINARY_DIR}/cuda_test.o)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -arch=compute_80 -Werror all-warnings
            -I${PROJECT_SOURCE_DIR}/include -I${CMAKE_CURRENT_SOURCE_DIR}
            -c ${CMAKE_CURRENT_SOURCE_DIR}/interop/cuda_test.cu -o ${object}
    DEPENDS interop/cuda_test.cu conformance/suite.hpp ${STOKER_PUBLIC_HEADERS}
    VERBATIM)
  add_executable(interop_cuda ${object})
  target_link_libraries(interop_cuda PRIVATE device_main CUDA::cudart_static)
  stoker_test(interop-cuda gpu cuda interop_cuda)

  add_executable(translate_for_cuda programs/translate_for_cuda.cpp)
  target_link_libraries(translate_for_cuda PRIVATE stoker_language stoker_nvrtc)
endif()
