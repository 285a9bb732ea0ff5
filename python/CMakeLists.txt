find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE nanobind_ROOT)
find_package(nanobind CONFIG REQUIRED)

# The build folder holds the package too, for the tests.
set(package ${CMAKE_CURRENT_BINARY_DIR}/stoker)
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/stoker stoker/*.py stoker/py.typed)
foreach(file IN LISTS files)
  configure_file(stoker/${file} ${package}/${file} COPYONLY)
endforeach()
file(CREATE_LINK ../../bin ${package}/bin SYMBOLIC)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${sources})
target_compile_options(nanobind-static PRIVATE -w)
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(_core PRIVATE stoker::stoker boost_trees)
# src/shutdown.cpp says why.
foreach(function PyEval_SaveThread PyEval_RestoreThread PyGILState_Ensure __gxx_personality_v0)
  target_link_options(_core PRIVATE LINKER:--wrap=${function})
endforeach()
target_compile_definitions(_core PRIVATE STOKER_VERSION="${PROJECT_VERSION}")
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)
nanobind_add_stub(_core_stub MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package}
                  INCLUDE_PRIVATE DEPENDS _core)

if(SKBUILD)
  install(TARGETS _core DESTINATION .)
  install(FILES ${package}/_core.pyi DESTINATION .)
endif()
