#pragma once

#include <deque>
#include <stoker/stoker.hpp>
#include <vector>

#include "text/source_file.hpp"

namespace stoker::boost {

struct Cell {
  std::string_view text;  ///< without its quotes and the spaces around it
  const char* place;
};

/// Splits delimited text. A quote opens a cell only at its start, so `5" nail` is plain text. Rows
/// with nothing in any cell are skipped.
class Records {
 public:
  /// Reads the records that start in `piece`, which may start inside a quoted cell.
  Records(const SourceFile& file, char separator, std::string_view piece,
          bool starts_quoted = false);

  /// False at the end. The cells last until the next call.
  bool next();

  std::vector<Cell> cells;
  const char* start = nullptr;  ///< of this record
  const char* place;            ///< of the next record

 private:
  void read_record();
  std::string_view rest_of_quoted(const char* opening);

  const SourceFile& file_;
  char separator_;
  const char *end_of_piece_, *end_;
  std::deque<std::string> unescaped_;
};

struct Piece {
  std::string_view text;
  bool starts_quoted;
};

/// This rank's pieces of `body`, which starts with a record. No rank reads another's.
std::vector<Piece> own_pieces(std::string_view body, char separator, const Communicator& ranks,
                              std::size_t threads);

}  // namespace stoker::boost
