#pragma once

#include <set>

#include "text/records.hpp"

namespace stoker::boost {

/// What a user may say of a file, where its content leaves doubt.
struct Hints {
  char separator = 0;
  char decimal_mark = 0;
  std::optional<bool> has_header{};
  std::vector<std::string> missing{};  ///< words besides the usual ones
  std::set<std::string>
      known_words{};  ///< a model's categories and classes, which are not names of columns

  [[nodiscard]] bool is_missing(std::string_view cell) const;
};

/// How a delimited file is written, from its first rows.
struct Dialect {
  /// A first row with all of `expected_names` is a header.
  Dialect(const SourceFile& file, const Hints& hints,
          const std::vector<std::string>& expected_names);

  /// The column's number, and its name if it has one.
  [[nodiscard]] std::string describe(std::size_t column) const;

  char separator;
  std::size_t width = 0;
  std::vector<std::string> header;
  std::vector<bool> seems_text;
  const char* start = nullptr;  ///< of the first row, below any titles and comments
  std::string_view body;
};

/// With either decimal mark.
bool is_number(std::string_view cell);
/// Such as `1,234` or `1.234.567,8`.
bool may_have_thousands(std::string_view cell);
/// A number as a spreadsheet displays it, such as `(1.5)`, `1.5-`, `12%` or `$1,200`.
bool is_dressed_number(std::string_view cell);

}  // namespace stoker::boost
