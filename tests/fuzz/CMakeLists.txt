# Fuzz targets. With STOKER_FUZZ, which scripts/fuzz sets, each is linked to libFuzzer. Otherwise it
# is linked to replay.cpp, and is a test that runs the files in inputs/NAME.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/common)

if(NOT STOKER_FUZZ)
  # A few small inputs take no time to run, so these are compiled for a quick build.
  add_compile_options(-O0)
  add_library(replay_main STATIC replay.cpp)
endif()

# stoker_fuzzer(NAME ITEM...) makes the program fuzz_NAME from NAME.cpp. An item is a library to link,
# or, relative to the top of the project, a source file to compile or a folder of headers.
function(stoker_fuzzer name)
  set(target fuzz_${name})
  add_executable(${target} ${name}.cpp)
  target_link_libraries(${target} PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
  foreach(item IN LISTS ARGN)
    get_filename_component(path ${item} ABSOLUTE BASE_DIR ${PROJECT_SOURCE_DIR})
    if(item MATCHES "\\.cpp$")
      target_sources(${target} PRIVATE ${path})
    elseif(IS_DIRECTORY ${path})
      target_include_directories(${target} PRIVATE ${path})
    else()
      target_link_libraries(${target} PRIVATE ${item})
    endif()
  endforeach()
  if(STOKER_FUZZ)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(${target} PRIVATE replay_main)
    add_test(NAME fuzz-${name} COMMAND ${target} ${CMAKE_CURRENT_SOURCE_DIR}/inputs/${name})
    set_tests_properties(fuzz-${name} PROPERTIES LABELS "fast;fuzz" TIMEOUT 120)
  endif()
endfunction()

stoker_fuzzer(npy cli cli/npy.cpp cli/element_type.cpp)
stoker_fuzzer(trace cli cli/report/trace_events.cpp cli/report/trace_file.cpp cli/report/idle.cpp
              cli/report/host_activity.cpp)
stoker_fuzzer(constraints stoker_tune)
stoker_fuzzer(tuning_store stoker_tune)
stoker_fuzzer(cache_entry src/compile/disk_cache.cpp src/compile/entry_format.cpp stoker_language)

find_package(ZLIB REQUIRED)
set(class2d apps/class2d/files)
stoker_fuzzer(star apps/class2d ${class2d}/star.cpp ${class2d}/particles.cpp ${class2d}/optics.cpp
              ${class2d}/optics_terms.cpp ${class2d}/mtf.cpp ${class2d}/mrc.cpp
              ${class2d}/other_kinds.cpp apps/class2d/method/aberrations.cpp)
stoker_fuzzer(mrc apps/class2d ${class2d}/mrc.cpp)
stoker_fuzzer(saved_run apps/class2d ${class2d}/saved_run.cpp ZLIB::ZLIB)
foreach(target fuzz_star fuzz_mrc)
  target_compile_options(${target} PRIVATE -fopenmp-simd)
endforeach()
stoker_fuzzer(csv boost_text)
stoker_fuzzer(libsvm boost_text)
stoker_fuzzer(model boost_trees)
stoker_fuzzer(kernel_source stoker_language)
stoker_fuzzer(expression stoker_algorithm)
