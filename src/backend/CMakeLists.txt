if(OpenCL_FOUND)
  add_library(stoker_opencl_shared STATIC opencl/api.cpp opencl/description.cpp opencl/free_memory.cpp
                                          opencl/log.cpp opencl/program.cpp opencl/stamp.cpp
                                          opencl/amd_topology.cpp)
  target_link_libraries(stoker_opencl_shared PUBLIC stoker_base PkgConfig::OpenCL)
  target_include_directories(stoker_opencl_shared PUBLIC ${PROJECT_SOURCE_DIR}/include ..)

  stoker_plugin(opencl opencl/driver.cpp opencl/images.cpp opencl/queue.cpp)
  target_link_libraries(stoker_plugin_opencl PRIVATE stoker_opencl_shared)
  add_dependencies(stoker stoker_plugin_opencl)
endif()

if(CUDAToolkit_FOUND)
  stoker_plugin(cuda cuda/api.cpp cuda/driver.cpp cuda/module.cpp cuda/queue.cpp)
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
