# stoker_embed(TARGET NAME FILE...) gives TARGET the header "embedded/NAME.hpp". There, in namespace
# embedded, each file's bytes are a std::string_view named after it: blur.cl becomes blur_cl. The
# header is written again whenever a file changes.
#
# VERSIONED_BY FILE... is for Stoker's own build. It adds NAME_version, a hash of those files and the
# embedded ones.

# A project that asks for an older CMake must not change how the functions behave.
cmake_policy(VERSION 3.22)

# Notes that `owner` has `key` among the `kind` of `target`. A second owner of a key is an error.
function(_stoker_embed_claim target kind key owner)
  get_property(earlier TARGET ${target} PROPERTY STOKER_EMBED_${kind}_${key})
  if(DEFINED earlier)
    message(FATAL_ERROR "stoker_embed: in the target ${target}, ${earlier} and ${owner} would "
                        "both be ${key}; rename one")
  endif()
  set_property(TARGET ${target} PROPERTY STOKER_EMBED_${kind}_${key} "${owner}")
endfunction()

function(stoker_embed target name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" VERSIONED_BY)
  if(NOT TARGET ${target})
    message(FATAL_ERROR "stoker_embed: there is no target ${target}")
  endif()
  if(NOT name MATCHES "^[A-Za-z_][A-Za-z0-9_]*$" OR NOT DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "stoker_embed takes a target, a name for the header such as `kernels`, "
                        "and at least one file; it was given: ${ARGV}")
  endif()
  _stoker_embed_claim(${target} header ${name}.hpp "the header of a call in ${CMAKE_CURRENT_LIST_FILE}")

  set(files "")
  foreach(file IN LISTS arg_UNPARSED_ARGUMENTS)
    get_filename_component(file "${file}" ABSOLUTE)
    get_filename_component(constant "${file}" NAME)
    string(MAKE_C_IDENTIFIER "${constant}" constant)
    if(IS_DIRECTORY "${file}")
      message(FATAL_ERROR "stoker_embed: ${file} is a folder; name its files")
    endif()
    _stoker_embed_claim(${target} constant ${constant} "${file}")
    list(APPEND files "${file}")
  endforeach()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/generated/${target}")
  set(header "${folder}/embedded/${name}.hpp")
  set(writer "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/write_embedded.cmake")
  add_custom_command(
    OUTPUT "${header}"
    COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${header}" -DNAME=${name} "-DFILES=${files}"
            "-DVERSIONED_BY=${arg_VERSIONED_BY}" -P "${writer}"
    DEPENDS ${files} ${arg_VERSIONED_BY} "${writer}"
    VERBATIM)
  # CMake runs a command only for the targets of the folder that adds it.
  get_property(home TARGET ${target} PROPERTY BINARY_DIR)
  if(home STREQUAL CMAKE_CURRENT_BINARY_DIR)
    target_sources(${target} PRIVATE "${header}")
  else()
    add_custom_target(${target}_embeds_${name} DEPENDS "${header}")
    add_dependencies(${target} ${target}_embeds_${name})
  endif()
  target_include_directories(${target} SYSTEM PRIVATE "${folder}")
endfunction()
