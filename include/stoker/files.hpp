#pragma once

#include <filesystem>
#include <string_view>

#include "stoker/detail/export.hpp"

namespace stoker {

/// Replaces a file whole or not at all, even across a power cut. A link is written through. Throws
/// Error, naming the file. It also removes what killed writers left half written in that folder.
STOKER_API void write_atomically(const std::filesystem::path& path, std::string_view bytes);

}  // namespace stoker
