#include "text/records.hpp"

#include <algorithm>

#include "parallel.hpp"

namespace stoker::boost {
namespace {

bool ends_line(char letter) { return letter == '\n' || letter == '\r'; }

/// The rule of Records, by the quotes alone.
bool ends_quoted(std::string_view piece, char separator, bool is_quoted) {
  for (std::size_t at = piece.find('"'); at != std::string_view::npos;
       at = piece.find('"', at + 1)) {
    if (is_quoted) {
      is_quoted = at + 1 < piece.size() && piece[at + 1] == '"';
      at += is_quoted ? 1 : 0;
      continue;
    }
    std::size_t start = at;
    while (start > 0 && piece[start - 1] == ' ') --start;
    is_quoted = start == 0 || piece[start - 1] == separator || ends_line(piece[start - 1]);
  }
  return is_quoted;
}

}  // namespace

Records::Records(const SourceFile& file, char separator, std::string_view piece, bool starts_quoted)
    : place(piece.data()),
      file_(file),
      separator_(separator),
      end_of_piece_(piece.data() + piece.size()),
      end_(file.text.data() + file.text.size()) {
  if (!starts_quoted) return;
  // The piece in which this record starts reports what is wrong with it.
  try {
    rest_of_quoted(place);
    read_record();
  } catch (const InvalidArgument&) {
    place = end_;
  }
}

bool Records::next() {
  while (place < end_of_piece_) {
    start = place;
    read_record();
    if (std::ranges::any_of(cells, [](const Cell& cell) { return !cell.text.empty(); }))
      return true;
  }
  return false;
}

void Records::read_record() {
  constexpr std::size_t kMostCells = 1'000'000;
  cells.clear();
  unescaped_.clear();
  for (bool has_more = true; has_more;) {
    while (place < end_ && *place == ' ') ++place;
    const char* first = place;
    const bool is_quoted = place < end_ && *place == '"';
    const std::string_view quoted = is_quoted ? rest_of_quoted(place++) : std::string_view();
    const char* rest = place;
    while (place < end_ && *place != separator_ && !ends_line(*place)) ++place;
    const std::string_view plain = trimmed({rest, place});
    if (is_quoted && !plain.empty())
      file_.fail(first, std::to_string(cells.size()),
                 "text follows a closing quote; a quote inside quotes must be doubled");
    if (cells.size() == kMostCells) file_.fail(first, "", "the row has over a million cells");
    cells.push_back({is_quoted ? trimmed(quoted) : plain, first});
    has_more = place < end_ && *place == separator_;
    place += place < end_ ? 1 : 0;
  }
}

std::string_view Records::rest_of_quoted(const char* opening) {
  const char* first = place;
  for (;; place += 2) {
    place = std::find(place, end_, '"');
    if (place == end_)
      file_.fail(opening, std::to_string(cells.size()), "a quote opens here and never closes");
    if (place + 1 == end_ || place[1] != '"') break;
  }
  const std::string_view raw(first, place++);
  if (raw.find('"') == std::string_view::npos && raw.find('\r') == std::string_view::npos)
    return raw;
  // A name is the same whatever the file's line ends.
  std::string& text = unescaped_.emplace_back();
  for (std::size_t at = 0; at < raw.size(); ++at) {
    text += raw[at] == '\r' ? '\n' : raw[at];
    at += raw[at] == '"' || raw.substr(at, 2) == "\r\n" ? 1 : 0;
  }
  return text;
}

std::vector<Piece> own_pieces(std::string_view body, char separator, const Communicator& ranks,
                              std::size_t threads) {
  const std::string_view own = piece_of(body, ranks.rank(), ranks.size());
  std::vector<Piece> pieces(std::min(threads, own.size() / (1U << 18) + 1));
  std::vector<std::array<bool, 2>> endings(pieces.size());
  in_parallel(pieces.size(), threads, [&](std::size_t at) {
    pieces[at].text = piece_of(own, at, pieces.size());
    endings[at] = {ends_quoted(pieces[at].text, separator, false),
                   ends_quoted(pieces[at].text, separator, true)};
  });
  const auto all = ranks.all_gather(endings);
  bool is_quoted = false;
  for (std::size_t rank = 0, next = 0; rank <= ranks.rank(); ++rank) {
    for (std::size_t at = 0; at < all.counts[rank]; ++at) {
      if (rank == ranks.rank()) pieces[at].starts_quoted = is_quoted;
      is_quoted = all.values[next++][is_quoted ? 1 : 0];
    }
  }
  return pieces;
}

}  // namespace stoker::boost
