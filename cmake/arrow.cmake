# Finds Arrow's C++ libraries, and gives the target stoker_arrow and the libraries' arrow_folder.
# Debian 12 has none, so those in the pyarrow wheel come first: of the Python that the package is
# built for, or else of the environment that scripts/run makes.
find_program(arrow_python NAMES ${Python_EXECUTABLE} python3 HINTS ${PROJECT_BINARY_DIR}/venv/bin NO_CACHE)
execute_process(
  COMMAND ${arrow_python} -c "import importlib.util as u; print(*u.find_spec('pyarrow').submodule_search_locations)"
  OUTPUT_VARIABLE pyarrow OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_path(arrow_headers parquet/arrow/reader.h HINTS ${pyarrow}/include NO_CACHE)

set(arrow_release 0)
if(EXISTS ${arrow_headers}/arrow/util/config.h)
  file(STRINGS ${arrow_headers}/arrow/util/config.h line REGEX "define ARROW_SO_VERSION")
  string(REGEX MATCH "[0-9]+" arrow_release "${line}")
endif()
# A wheel has the libraries only under their releases' numbers.
foreach(name arrow parquet)
  find_library(${name}_library lib${name}.so.${arrow_release} HINTS ${pyarrow} NO_CACHE)
endforeach()

if(arrow_library AND parquet_library AND arrow_release GREATER_EQUAL 2700)
  add_library(stoker_arrow INTERFACE)
  target_include_directories(stoker_arrow SYSTEM INTERFACE ${arrow_headers})
  target_link_libraries(stoker_arrow INTERFACE ${parquet_library} ${arrow_library})
  get_filename_component(arrow_folder ${parquet_library} DIRECTORY)
endif()
message(STATUS "For Parquet: Arrow ${arrow_folder}")
