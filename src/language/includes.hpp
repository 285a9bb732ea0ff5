#pragma once

#include <optional>

#include "language/preprocessor.hpp"

namespace stoker::language {

/// Whether a source or its defines may make a compiler look for a file.
bool looks_for_files(const Source& source, const BuildOptions& options);

/// Every path that a compiler's own preprocessor may look at, whichever branches it takes. Empty if
/// that cannot be told, as when a macro names a file.
std::optional<Dependencies> possible_includes(const Source& source, const BuildOptions& options);

}  // namespace stoker::language
