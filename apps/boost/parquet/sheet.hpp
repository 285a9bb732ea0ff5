#pragma once

#include "text/sheet.hpp"

namespace stoker::boost {

/// Also if it is cut short, or encrypted.
bool is_parquet(std::string_view bytes);

/// Loads the plug-in, and throws if that or Arrow is missing. The columns of a pandas frame's index
/// are left out, unless they are among `names`.
std::shared_ptr<const Sheet> open_parquet(std::string file_name, FileBytes bytes,
                                          const Reading& reading,
                                          const std::set<std::string>& names);

}  // namespace stoker::boost
