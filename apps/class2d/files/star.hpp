#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace stoker::class2d {

/// A block of a STAR file. Labels lack their underscore, and values keep their quotes.
struct StarTable {
  [[nodiscard]] std::size_t rows() const {
    return labels.empty() ? 0 : values.size() / labels.size();
  }
  [[nodiscard]] std::optional<std::size_t> column(std::string_view label) const;
  /// Throws if there is none.
  [[nodiscard]] std::size_t required(std::string_view label) const;
  [[nodiscard]] std::string_view text(std::size_t row, std::size_t column) const;
  /// Throws unless it is finite.
  [[nodiscard]] double number(std::size_t row, std::size_t column) const;
  [[nodiscard]] double number_or(std::size_t row, std::optional<std::size_t> column,
                                 double absent) const {
    return column ? number(row, *column) : absent;
  }
  /// The file, row and line, for a message.
  [[nodiscard]] std::string place(std::size_t row) const;
  [[noreturn]] void fail(std::size_t row, std::string_view message) const;

  /// Replaces the column of that label, if there is one.
  void set_column(const std::string& label, std::vector<std::string> column);
  void drop_column(std::string_view label);

  std::string file{}, name{};
  std::vector<std::string> labels{};
  std::vector<std::string> values{};  ///< row by row
  std::vector<std::size_t> lines{};   ///< of each row
  bool is_loop = true;                ///< or else each label is followed by its one value
};

/// Labels and keywords are compared without regard to case, as the format asks.
bool is_same_name(std::string_view one, std::string_view other);

/// Empty unless the whole word is a finite number of a usual size.
std::optional<double> number_in(std::string_view word);

/// `file` names the text in messages.
std::vector<StarTable> parse_star(std::string_view text, const std::string& file);
std::vector<StarTable> read_star(const std::filesystem::path& path);

/// In quotes if it needs them.
std::string star_value(std::string_view text);
/// The start of a block that is a loop.
std::string star_loop(std::string_view name, const std::vector<std::string>& labels);
/// A whole block, with its values as they were read.
std::string star_block(const StarTable& table, std::string_view name);
/// A whole block of labels with one value each.
std::string star_pairs(std::string_view name,
                       const std::vector<std::pair<std::string, std::string>>& pairs);

/// Throws, naming the file, if it cannot be read.
std::string read_whole(const std::filesystem::path& path);

}  // namespace stoker::class2d
