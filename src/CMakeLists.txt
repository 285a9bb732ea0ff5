# Each module is a library of its own, so that tests can reach inside it.
function(stoker_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(stoker_${name} STATIC ${sources})
  target_include_directories(stoker_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(stoker_${name} PUBLIC ${ARGN})
  set(modules ${modules} $<TARGET_OBJECTS:stoker_${name}> PARENT_SCOPE)
endfunction()

stoker_module(base fmt::fmt PkgConfig::xxhash Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(base/plugins.cpp PROPERTIES COMPILE_DEFINITIONS STOKER_VERSION="${PROJECT_VERSION}")
stoker_module(placement stoker_base PkgConfig::hwloc)
stoker_module(trace stoker_placement nlohmann_json::nlohmann_json)
target_include_directories(stoker_trace PRIVATE ${PROJECT_SOURCE_DIR}/common)
stoker_module(language stoker_base)
stoker_module(memory stoker_base)
stoker_module(tune stoker_language nlohmann_json::nlohmann_json)
target_compile_options(stoker_tune PRIVATE -fopenmp-simd)
# Only these run work on a device, so a program that needs none of them links without the rest.
set_property(SOURCE tune/result_checker.cpp tune/verification.cpp tune/local_evaluator.cpp
             PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
stoker_module(compile stoker_language stoker_trace)
stoker_module(nvrtc stoker_base)
target_compile_definitions(stoker_nvrtc PRIVATE
             STOKER_TOOLKIT_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}"
             STOKER_TOOLKIT_MAJOR_VERSION=$<IF:$<BOOL:${CUDAToolkit_FOUND}>,${CUDAToolkit_VERSION_MAJOR},0>)
stoker_module(check stoker_language stoker_nvrtc)
target_include_directories(stoker_check PRIVATE ${PROJECT_SOURCE_DIR}/common)
stoker_module(device stoker_compile stoker_memory stoker_tune)
stoker_module(cluster stoker_device)
stoker_module(batch stoker_device)
stoker_embed(stoker_batch batch batch/cache_probe.cl)
stoker_module(algorithm stoker_device)
file(GLOB_RECURSE algorithm_kernels CONFIGURE_DEPENDS algorithm/*.cl)
stoker_embed(stoker_algorithm algorithm ${algorithm_kernels})

file(GLOB_RECURSE kernel_headers CONFIGURE_DEPENDS language/*.cl language/*.cuh)
file(GLOB_RECURSE front_end CONFIGURE_DEPENDS
     language/*.cpp language/*.hpp nvrtc/compile.cpp nvrtc/symbols.cpp
     backend/opencl/program.cpp)
stoker_embed(stoker_language language ${kernel_headers} VERSIONED_BY ${front_end})

add_library(stoker SHARED ${modules})
add_library(stoker::stoker ALIAS stoker)
target_link_libraries(stoker PRIVATE fmt::fmt PkgConfig::xxhash PkgConfig::hwloc Threads::Threads
                                     ${CMAKE_DL_LIBS})
target_include_directories(stoker PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                         $<INSTALL_INTERFACE:include>)
target_compile_features(stoker PUBLIC cxx_std_20)
# Exit handlers and drivers' threads point into the library, so it is never unloaded.
target_link_options(stoker PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
# A static hwloc must not answer the calls that MPI makes to its own.
target_link_options(stoker PRIVATE LINKER:--exclude-libs,libhwloc.a)
set_target_properties(stoker PROPERTIES SOVERSION ${stoker_release} LINKER_LANGUAGE CXX)

add_executable(build-worker worker/main.cpp)
target_link_libraries(build-worker PRIVATE stoker_base)
set_target_properties(build-worker PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/stoker)
install(TARGETS build-worker DESTINATION lib/stoker)
add_dependencies(stoker build-worker)

add_subdirectory(backend)
add_subdirectory(transport)
if(OpenCL_FOUND)
  add_subdirectory(layer)
endif()
