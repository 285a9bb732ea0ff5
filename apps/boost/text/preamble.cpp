#include "text/preamble.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace stoker::boost {
namespace {

struct Line {
  /// The number of cells up to the last that is not empty.
  [[nodiscard]] std::size_t reach() const {
    return cells.rend() -
           std::find_if_not(cells.rbegin(), cells.rend(), std::mem_fn(&std::string::empty));
  }

  const char* start;
  std::vector<std::string> cells;  ///< none if its quotes do not fit
  bool is_comment;
};

/// A title need not follow the rules of quoting, so a few lines that break them are passed over.
std::vector<Line> first_lines(const SourceFile& file, std::string_view text, char separator) {
  constexpr std::size_t kMostLines = 1000, kMostBytes = 1U << 22, kMostBroken = 16;
  text = text.substr(0, kMostBytes);
  const char* const end = text.data() + text.size();
  std::vector<Line> lines;
  Records records(file, separator, text);
  for (std::size_t broken = 0; lines.size() < kMostLines && broken < kMostBroken;) {
    Line line{nullptr, {}, false};
    try {
      if (!records.next()) break;
      for (const Cell& cell : records.cells) line.cells.emplace_back(cell.text);
      line.is_comment = line.cells[0].starts_with('#');
    } catch (const InvalidArgument&) {
      ++broken;
      line.is_comment = *records.start == '#';
      records.place =
          std::find_if(records.start, end, [](char it) { return it == '\n' || it == '\r'; });
    }
    line.start = records.start;
    lines.push_back(std::move(line));
  }
  return lines;
}

/// What most of the lines look like.
class Form {
 public:
  Form(const std::vector<Line>& lines, const Hints& hints) : hints_(hints) {
    // Of widths that are as common, the table's comes last.
    std::map<std::size_t, std::size_t> counts;
    for (const Line& line : lines) {
      const std::size_t size = line.cells.size();
      if (size > 1 && !line.is_comment && ++counts[size] >= counts[width]) width = size;
    }
    if (counts.empty()) width = lines.back().cells.size();
    leanings_.resize(width);
    std::vector<const Line*> rows;
    for (const Line& line : lines) {
      if (fits(line) && !line.is_comment) rows.push_back(&line);
    }
    // The later rows are the least likely to be titles.
    for (const Line* row : std::span(rows).subspan(rows.size() / 2)) {
      for (std::size_t column = 0; column < width; ++column) {
        if (!hints.is_missing(row->cells[column]))
          leanings_[column] += is_number(row->cells[column]) ? 1 : -1;
      }
    }
  }

  [[nodiscard]] bool fits(const Line& line) const { return line.cells.size() == width; }

  /// Whether it has the table's width, and no word where the table has numbers.
  [[nodiscard]] bool could_be_data(const Line& line) const {
    if (!fits(line)) return false;
    for (std::size_t column = 0; column < width; ++column) {
      const std::string& cell = line.cells[column];
      if (leanings_[column] > 0 && !hints_.is_missing(cell) && !is_number(cell)) return false;
    }
    return true;
  }

  /// A spreadsheet fills a title's row with empty cells.
  [[nodiscard]] bool is_padded(const Line& line) const {
    return fits(line) && width > 1 && line.reach() == 1;
  }

  std::size_t width = 0;

 private:
  const Hints& hints_;
  std::vector<int> leanings_;  ///< each column's numbers less its words
};

/// A comment may list the names too, and is the header only if no row does, as NumPy writes one.
std::optional<std::size_t> line_with_names(const std::vector<Line>& lines, const Form& form,
                                           const std::vector<std::string>& names) {
  std::optional<std::size_t> found;
  for (std::size_t at = 0; at < lines.size() && !names.empty(); ++at) {
    if (!form.fits(lines[at])) continue;
    const std::set<std::string_view> cells(lines[at].cells.begin(), lines[at].cells.end());
    if (std::ranges::all_of(names, [&](const std::string& name) { return cells.contains(name); }))
      found = at;
    if (found && !lines[at].is_comment) break;
  }
  return found;
}

/// The place of the table's first line.
std::size_t table_start(const std::vector<Line>& lines, const Form& form, const Hints& hints,
                        const std::vector<std::string>& names) {
  const auto is_aside = [&](const Line& line) {
    return !form.fits(line) || line.is_comment || form.is_padded(line);
  };
  const std::size_t first_row = std::ranges::find_if_not(lines, is_aside) - lines.begin();
  if (hints.has_header.value_or(true)) {
    if (const auto named = line_with_names(lines, form, names)) {
      if (*named <= first_row) return *named;
      // Notes may be as wide as the table, but data above a header is not skipped.
      const auto is_note = [&](const Line& line) {
        return is_aside(line) || !form.could_be_data(line);
      };
      if (!form.could_be_data(lines[*named]) &&
          std::all_of(lines.begin(), lines.begin() + *named, is_note))
        return *named;
    }
    // Of several lines of words above the data, those that a spreadsheet padded are notes.
    std::optional<std::size_t> header;
    for (std::size_t at = first_row; at < lines.size() && !form.could_be_data(lines[at]); ++at) {
      if (!form.fits(lines[at]) || (header && lines[at].reach() <= lines[*header].reach()))
        continue;
      if (std::ranges::none_of(lines[at].cells, is_number) || (hints.has_header && !header))
        header = at;
    }
    const auto is_cut_short = [&](const Line& line) {
      return line.reach() < lines[*header].reach();
    };
    if (header && std::all_of(lines.begin() + first_row, lines.begin() + *header, is_cut_short))
      return *header;
  }
  // With no header in sight, a line of another width might be one, written in another way.
  const bool is_told = hints.has_header.has_value();
  const auto is_skipped = [&](const Line& line) {
    if (!form.fits(line)) return line.is_comment || (is_told && line.cells.size() < 2);
    return (form.is_padded(line) || (line.is_comment && hints.has_header == false)) &&
           !form.could_be_data(line);
  };
  const std::size_t start = std::ranges::find_if_not(lines, is_skipped) - lines.begin();
  return start < lines.size() ? start : 0;
}

}  // namespace

Preamble::Preamble(const SourceFile& file, std::string_view text, char separator,
                   const Hints& hints, const std::vector<std::string>& expected_names)
    : table(text) {
  const std::vector<Line> lines = first_lines(file, text, separator);
  if (lines.size() < 2) return;
  const Form form(lines, hints);
  if (form.width == 0) return;
  const std::size_t start = table_start(lines, form, hints, expected_names);
  if (start != 0) table.remove_prefix(lines[start].start - text.data());

  const auto fits = [&](const Line& line) { return form.fits(line); };
  const auto named = line_with_names(lines, form, expected_names);
  if (named > start && !form.could_be_data(lines[*named]) && hints.has_header != false) {
    doubt = fmt::format(
        "this could be data, but the header is on line {}; if it is a title, remove it or start "
        "it with #",
        file.line_of(lines[*named].start));
  } else if (!fits(lines[start]) && !lines[start].cells.empty() &&
             std::ranges::count_if(lines, fits) > 1) {
    const auto row = std::find_if(lines.begin() + start, lines.end(), fits);
    if (row == lines.end()) return;
    doubt = fmt::format(
        "the row has {} cells, but those from line {} on have {}; if it is a title, remove it or "
        "start it with #",
        lines[start].cells.size(), file.line_of(row->start), form.width);
  }
}

}  // namespace stoker::boost
