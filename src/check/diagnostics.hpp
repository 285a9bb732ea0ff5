#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "stoker/check.hpp"

namespace stoker::offline {

/// The errors in the log of a failed build, each once, and never none. One that names no place is
/// put down to the file `source_name`.
std::vector<Diagnostic> errors_in(std::string_view log, const std::string& source_name);

/// From `FILE:LINE: message`, with or without a column.
Diagnostic diagnostic_from(std::string_view text, const std::string& source_name);

}  // namespace stoker::offline
