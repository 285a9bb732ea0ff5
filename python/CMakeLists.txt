find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE nanobind_ROOT)
find_package(nanobind CONFIG REQUIRED)

# The build folder holds the package too, for the tests.
set(package ${CMAKE_CURRENT_BINARY_DIR}/stoker)
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/stoker stoker/*.py stoker/py.typed)
foreach(file IN LISTS files)
  configure_file(stoker/${file} ${package}/${file} COPYONLY)
endforeach()
configure_file(_stoker_commands.py _stoker_commands.py COPYONLY)
file(CREATE_LINK ../../bin ${package}/bin SYMBOLIC)
file(CREATE_LINK ../../lib ${package}/lib SYMBOLIC)
# A link to the folder itself would make `include/../lib` lead into the sources.
file(MAKE_DIRECTORY ${package}/include)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/stoker ${package}/include/stoker SYMBOLIC)

# The extension module NAME, and its stubs, in FOLDER of the package.
function(stoker_extension name folder)
  nanobind_add_module(${name} NB_SUPPRESS_WARNINGS STABLE_ABI ${ARGN})
  target_link_libraries(${name} PRIVATE stoker::stoker)
  # src/shutdown.cpp says why.
  foreach(function PyEval_SaveThread PyEval_RestoreThread PyGILState_Ensure __gxx_personality_v0)
    target_link_options(${name} PRIVATE LINKER:--wrap=${function})
  endforeach()
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package}/${folder})
  if(SKBUILD)
    install(TARGETS ${name} DESTINATION ${folder})
    install(FILES ${package}/${folder}/${name}.pyi DESTINATION ${folder})
  endif()
endfunction()

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
stoker_extension(_core . ${sources})
target_compile_definitions(_core PRIVATE STOKER_VERSION="${PROJECT_VERSION}")
set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN/lib)
nanobind_add_stub(_core_stub MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package}
                  INCLUDE_PRIVATE DEPENDS _core)

stoker_extension(_trees boost boost/module.cpp src/gil_hooks.cpp)
target_include_directories(_trees PRIVATE src)
target_link_libraries(_trees PRIVATE boost_text)
set_target_properties(_trees PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
# Its stubs name the core's types, so making them imports the whole package, and NumPy with it.
nanobind_add_stub(_trees_stub MODULE stoker.boost._trees OUTPUT ${package}/boost/_trees.pyi
                  PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR} INCLUDE_PRIVATE DEPENDS _core _trees)

foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    target_compile_options(${library} PRIVATE -w)
    set_target_properties(${library} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endforeach()
