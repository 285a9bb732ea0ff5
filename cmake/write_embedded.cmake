# Writes the header OUTPUT for stoker_embed, from NAME, FILES and VERSIONED_BY.
#
# Every byte is written as an escape, and each length is given. So neither CMake nor the compiler
# reads anything into a file: not a quote, a semicolon, a line ending, an encoding or a NUL.

cmake_minimum_required(VERSION 3.22)

set(bytes_in_line 4096)
set(constants "")
foreach(file IN LISTS FILES)
  get_filename_component(constant "${file}" NAME)
  string(MAKE_C_IDENTIFIER "${constant}" constant)
  file(SIZE "${file}" size)
  string(APPEND constants "inline constexpr std::string_view ${constant}{\n")
  foreach(first RANGE 0 ${size} ${bytes_in_line})
    file(READ "${file}" digits OFFSET ${first} LIMIT ${bytes_in_line} HEX)
    string(REGEX REPLACE ".." "\\\\x\\0" escapes "${digits}")
    string(APPEND constants "\"${escapes}\"\n")
  endforeach()
  string(APPEND constants ", ${size}};\n")
endforeach()

if(VERSIONED_BY)
  set(version "")
  foreach(file IN LISTS FILES VERSIONED_BY)
    file(SHA1 "${file}" file_hash)
    string(SHA1 version "${version}${file_hash}")
  endforeach()
  string(APPEND constants "inline constexpr std::string_view ${NAME}_version = \"${version}\";\n")
endif()

# Two libraries of one program may each embed a blur.cl. Without a namespace named after the
# contents, the linker would silently give both the same one.
string(SHA1 contents "${constants}")
file(WRITE "${OUTPUT}" "#pragma once\n\n#include <string_view>\n\n"
     "namespace embedded {\ninline namespace contents_${contents} {\n${constants}}\n}\n")
