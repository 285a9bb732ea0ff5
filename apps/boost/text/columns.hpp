#pragma once

#include "text/sheet.hpp"

namespace stoker::boost {

/// Delimited text. A first row with all of `expected_names` is a header.
std::shared_ptr<const Sheet> open_delimited(std::shared_ptr<const SourceFile> file, Reading reading,
                                            const std::vector<std::string>& expected_names);

}  // namespace stoker::boost
