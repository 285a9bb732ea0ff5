# A plug-in, which goes in the folder `stoker` beside the library. No path to a driver is recorded
# in it: the toolkit's libcuda is a stub, and DPC++ works only inside its own environment.
function(stoker_plugin name)
  set(target stoker_plugin_${name})
  add_library(${target} MODULE ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE fmt::fmt)
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} BUILD_WITH_INSTALL_RPATH ON
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/stoker)
  install(TARGETS ${target} DESTINATION lib/stoker)
endfunction()

set(STOKER_ICPX_FLAGS "" CACHE STRING "More flags for native SYCL kernels, such as -fsycl-targets=")

# A program or module with native SYCL kernels, which only icpx can compile. It uses the system's C++
# library, as Stoker does, and not the toolchain that conda's icpx is configured for.
function(stoker_icpx target output source)
  separate_arguments(flags UNIX_COMMAND "${STOKER_ICPX_FLAGS}")
  file(TOUCH ${PROJECT_BINARY_DIR}/empty.cfg)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -E env ICPXCFG=${PROJECT_BINARY_DIR}/empty.cfg
            ${STOKER_ICPX} -fsycl -std=c++20 -O2 ${STOKER_WARNINGS} -idirafter ${sycl_root}/include
            -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/common ${flags}
            ${source} -o ${output} ${ARGN} -Wl,--allow-shlib-undefined
    DEPENDS ${source} ${STOKER_PUBLIC_HEADERS}
    VERBATIM)
  add_custom_target(${target} ALL DEPENDS ${output})
  add_dependencies(${target} stoker)
endfunction()

file(GLOB_RECURSE STOKER_PUBLIC_HEADERS ${PROJECT_SOURCE_DIR}/include/*.hpp)
