#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace stoker::cli {

/// A CSV file as people save it: with commas, semicolons or tabs, titles above and blank rows.
struct Table {
  struct Row {
    std::size_t line;
    std::vector<std::string> fields;  ///< trimmed, and at least one for each name
  };

  /// The header is the first line that has all of `needed`, in any case. Throws if there is no row.
  Table(std::string its_path, std::initializer_list<std::string_view> needed);

  /// Past the last if there is none of that name.
  [[nodiscard]] std::size_t column(std::string_view name) const;
  [[noreturn]] void fail(const Row& row, std::string_view cause) const;

  std::string path;
  char separator = ',';
  std::vector<std::string> names;
  std::vector<Row> rows;
};

/// Quoted if need be. Text that a spreadsheet would take for a formula gets an apostrophe first.
std::string csv_field(std::string text);

}  // namespace stoker::cli
