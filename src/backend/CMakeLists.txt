if(OpenCL_FOUND)
  add_library(stoker_opencl_shared STATIC opencl/api.cpp opencl/description.cpp opencl/free_memory.cpp
                                          opencl/log.cpp opencl/program.cpp opencl/stamp.cpp
                                          opencl/amd_topology.cpp opencl/libraries.cpp opencl/windows.cpp)
  target_link_libraries(stoker_opencl_shared PUBLIC stoker_base PkgConfig::OpenCL)
  target_include_directories(stoker_opencl_shared PUBLIC ${PROJECT_SOURCE_DIR}/include ..)

  stoker_plugin(opencl opencl/command_buffer.cpp opencl/driver.cpp opencl/images.cpp opencl/kernel.cpp
                       opencl/packaged_driver.cpp opencl/queue.cpp)
  target_link_libraries(stoker_plugin_opencl PRIVATE stoker_opencl_shared)
  add_dependencies(stoker stoker_plugin_opencl)
endif()

if(OpenCL_FOUND AND CLBlast_FOUND)
  stoker_plugin(clblast opencl/clblast.cpp)
  target_link_libraries(stoker_plugin_clblast PRIVATE stoker_opencl_shared PkgConfig::CLBlast)
  add_dependencies(stoker stoker_plugin_clblast)
endif()

if(OpenCL_FOUND AND VkFFT_FOUND)
  stoker_plugin(vkfft opencl/vkfft.cpp)
  target_link_libraries(stoker_plugin_vkfft PRIVATE stoker_opencl_shared)
  target_include_directories(stoker_plugin_vkfft SYSTEM PRIVATE ${STOKER_VKFFT_INCLUDE_DIR})
  # VkFFT is 30,000 lines that write kernels as text. Optimising them takes minutes and gains nothing.
  target_compile_options(stoker_plugin_vkfft PRIVATE -O0)
  add_dependencies(stoker stoker_plugin_vkfft)
endif()

if(CUDAToolkit_FOUND)
  stoker_plugin(cuda cuda/api.cpp cuda/driver.cpp cuda/graph.cpp cuda/module.cpp cuda/queue.cpp
                     cuda/virtual_memory.cpp)
  if(TARGET CUDA::cublas AND TARGET CUDA::cufft)
    # Only their headers are needed to build.
    target_sources(stoker_plugin_cuda PRIVATE cuda/cublas.cpp cuda/cufft.cpp cuda/toolkit_library.cpp)
    target_compile_definitions(stoker_plugin_cuda PRIVATE
                               STOKER_TOOLKIT_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")
  else()
    target_sources(stoker_plugin_cuda PRIVATE cuda/without_libraries.cpp)
  endif()
  target_link_libraries(stoker_plugin_cuda PRIVATE stoker_nvrtc CUDA::cuda_driver)
  add_dependencies(stoker stoker_plugin_cuda)
endif()

if(TARGET stoker_dpcpp)
  file(GLOB sources CONFIGURE_DEPENDS sycl/*.cpp)
  stoker_plugin(sycl ${sources})
  # Nearly all the time that a file takes to compile goes to SYCL's header.
  set_target_properties(stoker_plugin_sycl PROPERTIES UNITY_BUILD ON)
  target_link_libraries(stoker_plugin_sycl PRIVATE stoker_opencl_shared stoker_dpcpp)
  add_dependencies(stoker stoker_plugin_sycl)
endif()
