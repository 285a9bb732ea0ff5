add_library(stoker_cli_files STATIC npy.cpp element_type.cpp)
target_include_directories(stoker_cli_files PUBLIC . ${PROJECT_SOURCE_DIR}/common)
target_link_libraries(stoker_cli_files PUBLIC stoker_base)

add_executable(stoker_cli
  main.cpp build.cpp cache.cpp devices.cpp options.cpp run.cpp run_arguments.cpp
  bench/bare.cpp bench/build.cpp bench/build_child.cpp bench/pool.cpp bench/replay.cpp
  bench/report.cpp bench/stream.cpp)
stoker_embed(stoker_cli bench bench/stream.cl bench/stream.cu)
# The replay of an allocation trace runs the pool itself over a counting upstream.
target_link_libraries(stoker_cli PRIVATE stoker::stoker stoker_cli_files stoker_memory CLI11::CLI11
                                         nlohmann_json::nlohmann_json)
target_compile_definitions(stoker_cli PRIVATE STOKER_VERSION="${PROJECT_VERSION}")
set_target_properties(stoker_cli PROPERTIES OUTPUT_NAME stoker INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS stoker_cli DESTINATION bin)

# The benchmarks' peers: each driver, called directly.
function(stoker_peer name)
  stoker_plugin(bench-${name} bench/peers/${name}.cpp)
  target_include_directories(stoker_plugin_bench-${name} PRIVATE .)
  target_link_libraries(stoker_plugin_bench-${name} PRIVATE ${ARGN})
  add_dependencies(stoker_cli stoker_plugin_bench-${name})
endfunction()

if(OpenCL_FOUND)
  stoker_peer(opencl PkgConfig::OpenCL)
endif()
if(CUDAToolkit_FOUND)
  stoker_peer(cuda CUDA::cuda_driver CUDA::nvrtc)
  set_target_properties(stoker_plugin_bench-cuda PROPERTIES INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
endif()
if(TARGET stoker_dpcpp)
  stoker_peer(sycl stoker_dpcpp)
endif()
if(TBB_FOUND)
  stoker_peer(tbb TBB::tbb)
endif()
