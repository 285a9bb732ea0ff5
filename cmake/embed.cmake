# stoker_embed(TARGET NAME FILE...) gives TARGET the header "embedded/NAME.hpp". There, in namespace
# embedded, each file is a std::string_view named after it: blur.cl becomes blur_cl.
# With VERSIONED_BY FILE..., NAME_version is a hash of those files and the embedded ones.

if(CMAKE_SCRIPT_MODE_FILE)
  set(text "#pragma once\n\n#include <string_view>\n\nnamespace embedded {\n")
  foreach(file IN LISTS FILES)
    get_filename_component(name ${file} NAME)
    string(MAKE_C_IDENTIFIER ${name} name)
    file(READ ${file} contents)
    string(APPEND text "inline constexpr std::string_view ${name} = R\"embedded(${contents})embedded\";\n")
  endforeach()
  if(VERSIONED_BY)
    foreach(file IN LISTS FILES VERSIONED_BY)
      file(SHA1 ${file} file_hash)
      string(SHA1 version "${version}${file_hash}")
    endforeach()
    string(APPEND text "inline constexpr std::string_view ${NAME}_version = \"${version}\";\n")
  endif()
  file(WRITE ${OUTPUT} "${text}}\n")
  return()
endif()

function(stoker_embed target name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" VERSIONED_BY)
  foreach(file IN LISTS arg_UNPARSED_ARGUMENTS)
    get_filename_component(file ${file} ABSOLUTE)
    list(APPEND files ${file})
  endforeach()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated/${target})
  set(header ${folder}/embedded/${name}.hpp)
  add_custom_command(
    OUTPUT ${header}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${header} -DNAME=${name} "-DFILES=${files}"
            "-DVERSIONED_BY=${arg_VERSIONED_BY}" -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${files} ${arg_VERSIONED_BY} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${header})
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
endfunction()
