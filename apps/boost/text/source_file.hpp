#pragma once

#include <optional>
#include <stoker/error.hpp>

#include "data/file_bytes.hpp"

namespace stoker::boost {

/// A text file of data. Places in it are views of `text`.
class SourceFile {
 public:
  SourceFile(std::string its_name, FileBytes bytes);
  SourceFile(const SourceFile&) = delete;
  SourceFile& operator=(const SourceFile&) = delete;

  /// Counted from 1.
  [[nodiscard]] std::size_t line_of(const char* place) const;
  /// Throws, naming the file, the line of `place`, and a column if there is one.
  [[noreturn]] void fail(const char* place, std::string_view column,
                         std::string_view message) const;

  std::string name;

 private:
  FileBytes bytes_;

 public:
  std::string_view text;  ///< without a byte-order mark
};

/// Piece `index` of `count`, cut after line feeds.
std::string_view piece_of(std::string_view text, std::size_t index, std::size_t count);

std::string_view trimmed(std::string_view text);
/// In quotes, and shortened, for a message.
std::string shown(std::string_view cell);

/// Rounds through a double, as pandas and NumPy do. It takes `inf` and `nan`.
std::optional<float> parse_float(std::string_view text, char decimal_mark = '.');

}  // namespace stoker::boost
