#pragma once

#include "text/dialect.hpp"

namespace stoker::boost {

enum class Content { numbers, words, either };

/// A column that is wanted.
struct Column {
  std::size_t place;  ///< in the file
  Content content = Content::either;
  /// Words become their places here, and others are missing. If it is empty, it is filled.
  std::vector<std::string> names{};
  bool refuses_others = false;  ///< words that are not among `names`
};

/// Reads this rank's rows of a delimited file. Every rank makes the same calls.
class ColumnReader {
 public:
  ColumnReader(const SourceFile& file, const Dialect& dialect, const Hints& hints,
               const Communicator& ranks, std::size_t threads);

  /// Gives a row of floats for each of the file's. It settles each column's content and names.
  std::vector<float> read(std::vector<Column>& columns) const;
  /// Throws, naming a cell by this rank's row.
  [[noreturn]] void fail(std::size_t row, std::size_t place, std::string_view complaint) const;

 private:
  const SourceFile& file_;
  const Dialect& dialect_;
  const Hints& hints_;
  const Communicator& ranks_;
  std::vector<Piece> pieces_;
};

/// Every rank's, once each, in the order of their bytes.
std::vector<std::string> union_of(const std::vector<std::string>& own, const Communicator& ranks);

}  // namespace stoker::boost
