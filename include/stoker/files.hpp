#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stoker/detail/export.hpp"

namespace stoker {

/// Reads a whole file. Throws Error, naming the file, if it cannot or if it exceeds `max_bytes`.
STOKER_API std::string read_file(const std::filesystem::path& path, std::size_t max_bytes);

/// Replaces a file whole or not at all, even across a power cut. A link is written through. Throws
/// Error, naming the file. It also removes what killed writers left half written in that folder.
STOKER_API void write_atomically(const std::filesystem::path& path, std::string_view bytes);

/// One of several files that are written together.
struct FileContents {
  std::filesystem::path path;
  std::vector<std::string_view> parts;  ///< written one after another
};

/// The same for several files. None is replaced until all have been written.
STOKER_API void write_atomically(std::span<const FileContents> files);

/// Throws the Error that `write_atomically` would throw on opening `path`, and changes no file. A
/// program calls it before long work whose result would otherwise be lost.
STOKER_API void check_writable(const std::filesystem::path& path);

}  // namespace stoker
