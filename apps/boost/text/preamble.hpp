#pragma once

#include "text/dialect.hpp"

namespace stoker::boost {

/// The titles and comments above a table. No line that could be one of its rows is among them.
struct Preamble {
  /// A row with all of `expected_names` is the header.
  Preamble(const SourceFile& file, std::string_view text, char separator, const Hints& hints,
           const std::vector<std::string>& expected_names);

  std::string_view table;  ///< the text after it
  /// Set if lines are left above the table that might be part of it, and says so of `table`'s
  /// first.
  std::string doubt;
};

}  // namespace stoker::boost
