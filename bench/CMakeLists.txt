include_directories(.)

# `stoker bench` starts this program, which lies with its peers among the plug-ins.
set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/stoker)
file(GLOB sources CONFIGURE_DEPENDS command/*.cpp)
file(GLOB kernels CONFIGURE_DEPENDS command/*.cl command/*.cu)
add_executable(stoker_bench ${sources})
stoker_embed(stoker_bench bench ${kernels})
target_link_libraries(stoker_bench PRIVATE stoker_cli_shared Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(stoker_bench PROPERTIES
  OUTPUT_NAME bench RUNTIME_OUTPUT_DIRECTORY ${folder} INSTALL_RPATH $ORIGIN/..)
install(TARGETS stoker_bench DESTINATION lib/stoker)

# A peer: a driver or library, called directly. As for a plug-in, no path to it is recorded. The
# program that loads it has loaded Stoker already.
function(stoker_peer name)
  set(target stoker_peer_${name})
  add_library(${target} MODULE peers/${name}.cpp)
  target_link_libraries(${target} PRIVATE stoker::stoker ${ARGN})
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME bench-${name} BUILD_WITH_INSTALL_RPATH ON LIBRARY_OUTPUT_DIRECTORY ${folder})
  if(SKBUILD)
    # The wheel's own library, and those of the extra [cuda].
    set_target_properties(${target} PROPERTIES INSTALL_RPATH
      "$ORIGIN/..;$ORIGIN/../../../nvidia/cu13/lib;$ORIGIN/../../../nvidia/nccl/lib")
  endif()
  install(TARGETS ${target} DESTINATION lib/stoker)
  add_dependencies(stoker_bench ${target})
endfunction()

if(OpenCL_FOUND)
  stoker_peer(opencl PkgConfig::OpenCL)
endif()
if(CUDAToolkit_FOUND)
  stoker_peer(cuda CUDA::cuda_driver CUDA::nvrtc)
  set_property(TARGET stoker_peer_cuda APPEND PROPERTY INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
endif()
if(TARGET CUDA::cublas AND TARGET CUDA::cufft)
  stoker_peer(cuda_libraries CUDA::cuda_driver CUDA::cublas CUDA::cufft)
  set_property(TARGET stoker_peer_cuda_libraries APPEND PROPERTY INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
endif()
if(OpenCL_FOUND AND CLBlast_FOUND AND VkFFT_FOUND)
  stoker_peer(opencl_libraries PkgConfig::OpenCL PkgConfig::CLBlast)
  target_include_directories(stoker_peer_opencl_libraries SYSTEM PRIVATE ${STOKER_VKFFT_INCLUDE_DIR})
  target_compile_options(stoker_peer_opencl_libraries PRIVATE -O0)
endif()
# RMM's own CMake files need CMake 4, so its wheels are used as they lie.
set(STOKER_RMM_WHEELS "" CACHE PATH "Where pip has put librmm, for the pool's benchmark")
if(STOKER_RMM_WHEELS)
  set(rmm ${STOKER_RMM_WHEELS}/librmm)
  set(logger ${STOKER_RMM_WHEELS}/rapids_logger)
  stoker_peer(rmm ${rmm}/lib64/librmm.so ${logger}/lib64/librapids_logger.so CUDA::cudart)
  target_include_directories(stoker_peer_rmm SYSTEM BEFORE PRIVATE
                             ${rmm}/include ${rmm}/include/rapids ${logger}/include)
  set_target_properties(stoker_peer_rmm PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
if(TARGET stoker_dpcpp)
  stoker_peer(sycl stoker_dpcpp)
  if(NOT SKBUILD)
    stoker_icpx(stoker_peer_sycl_kernels ${folder}/bench-sycl-kernels.so
                ${CMAKE_CURRENT_SOURCE_DIR}/peers/sycl_kernels.cpp -I${CMAKE_CURRENT_SOURCE_DIR} -fPIC -shared)
    install(FILES ${folder}/bench-sycl-kernels.so DESTINATION lib/stoker)
  endif()
endif()
if(TBB_FOUND)
  stoker_peer(tbb TBB::tbb)
  stoker_peer(parallel_stl TBB::tbb)
endif()
# These two peers of the algorithms take minutes to compile, so each is built only if it is named.
set(STOKER_BOOST_HEADERS "" CACHE PATH "The folder that holds boost/compute.hpp")
if(STOKER_BOOST_HEADERS)
  stoker_peer(boost_compute PkgConfig::OpenCL)
  target_include_directories(stoker_peer_boost_compute SYSTEM PRIVATE ${STOKER_BOOST_HEADERS})
  target_compile_definitions(stoker_peer_boost_compute PRIVATE CL_TARGET_OPENCL_VERSION=120)
endif()
set(STOKER_CUB_HEADERS "" CACHE PATH "The folder that holds cub/cub.cuh, of version 3.1 or later")
if(STOKER_CUB_HEADERS)
  set(STOKER_CUB_ARCHITECTURE native CACHE STRING "The GPU that CUB is compiled for, such as sm_90")
  add_custom_command(
    OUTPUT ${folder}/bench-cub.so
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -O3 -arch=${STOKER_CUB_ARCHITECTURE} -shared
            -cudart=shared -Xlinker=-rpath=${CUDAToolkit_LIBRARY_DIR}
            -Xcompiler=-fPIC -I${STOKER_CUB_HEADERS} -I${CMAKE_CURRENT_SOURCE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/peers/cub.cu -o ${folder}/bench-cub.so
    DEPENDS peers/cub.cu peers/bare_algorithms.hpp
    VERBATIM)
  add_custom_target(stoker_peer_cub ALL DEPENDS ${folder}/bench-cub.so)
endif()
if(MPI_C_FOUND)
  stoker_peer(mpi stoker_mpi_library)
endif()
find_path(STOKER_NCCL_HEADERS nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(STOKER_NCCL_LIBRARY NAMES nccl libnccl.so.2 HINTS ${CUDAToolkit_LIBRARY_DIR})
if(CUDAToolkit_FOUND AND STOKER_NCCL_HEADERS AND STOKER_NCCL_LIBRARY)
  stoker_peer(nccl ${STOKER_NCCL_LIBRARY} CUDA::toolkit)
  target_include_directories(stoker_peer_nccl SYSTEM PRIVATE ${STOKER_NCCL_HEADERS})
endif()
if(STOKER_GLOO_LIBRARY)
  stoker_peer(gloo stoker_gloo_library)
endif()

if(SKBUILD)
  return()
endif()

# What examples/hello does, on each bare driver, for startup.py.
if(OpenCL_FOUND)
  add_executable(bare_hello_opencl peers/bare_hello_opencl.cpp)
  target_link_libraries(bare_hello_opencl PRIVATE PkgConfig::OpenCL)
  # The programs that profiling.py runs, which know nothing of Stoker.
  add_executable(starved peers/starved.cpp)
  target_include_directories(starved PRIVATE ${PROJECT_SOURCE_DIR}/common)
  target_link_libraries(starved PRIVATE PkgConfig::OpenCL)
endif()
if(CUDAToolkit_FOUND)
  add_executable(bare_hello_cuda peers/bare_hello_cuda.cpp)
  target_link_libraries(bare_hello_cuda PRIVATE CUDA::cuda_driver)
  set_target_properties(bare_hello_cuda PROPERTIES SKIP_BUILD_RPATH ON)
endif()
