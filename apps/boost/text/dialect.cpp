#include "text/dialect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "model/document.hpp"
#include "text/preamble.hpp"

namespace stoker::boost {
namespace {

struct Sample {
  Sample(const SourceFile& file, std::string_view text, char its_separator)
      : separator(its_separator) {
    constexpr std::size_t kRows = 200;
    Records records(file, separator, text.substr(0, 1U << 22));
    try {
      while (rows.size() < kRows && records.next()) {
        if (rows.empty()) first = {records.cells[0].place, records.place};
        auto& row = rows.emplace_back();
        for (const Cell& cell : records.cells) row.emplace_back(cell.text);
      }
    } catch (const InvalidArgument&) {
      // Quotes that do not fit this separator. If it is chosen anyway, they are reported then.
      error = std::current_exception();
    }
  }

  /// Rows of one width count first, and then cells that hold no other separator.
  [[nodiscard]] std::pair<double, double> merit() const {
    std::map<std::size_t, std::size_t> widths;
    for (const auto& row : rows) widths[row.size()] += row.size() > 1 ? 1 : 0;
    const auto usual =
        std::ranges::max_element(widths, {}, [](const auto& it) { return it.second; });
    if (rows.empty() || usual->second == 0) return {0, 0};
    const auto even = static_cast<double>(usual->second);
    double clean = 0, cells = 0;
    for (const auto& row : rows) {
      for (const std::string& cell : row)
        clean += cell.find_first_of(",;\t|") == std::string::npos || is_number(cell) ? 1 : 0;
      cells += static_cast<double>(row.size());
    }
    return {even / static_cast<double>(rows.size() + (error ? 1 : 0)), clean / cells};
  }

  char separator;
  std::vector<std::vector<std::string>> rows;
  std::string_view first;
  std::exception_ptr error;
};

char best_separator(const SourceFile& file, std::string_view text, const Hints& hints,
                    const std::vector<std::string>& expected_names) {
  std::vector<Sample> samples;
  // Lines are taken for titles only if no separator suits them all.
  for (const bool skips_titles : {false, true}) {
    samples.clear();
    for (const char separator : {',', ';', '\t', '|'}) {
      samples.emplace_back(
          file, skips_titles ? Preamble(file, text, separator, hints, expected_names).table : text,
          separator);
    }
    std::ranges::stable_sort(samples, std::greater(), &Sample::merit);
    if (samples[0].merit().first == 1 && !samples[0].rows.back()[0].starts_with('#')) break;
  }
  if (samples[0].merit().first == 1 && samples[0].merit() == samples[1].merit()) {
    file.fail(samples[0].first.data(), "",
              fmt::format("either {} or {} could separate the cells; say which with --separator",
                          shown({&samples[0].separator, 1}), shown({&samples[1].separator, 1})));
  }
  return samples[0].separator;
}

struct Evidence {
  std::size_t numbers = 0, words = 0;
  bool repeats_first = false;
};

Evidence evidence_below_first(const Sample& sample, std::size_t column, const Hints& hints) {
  Evidence found;
  for (std::size_t row = 1; row < sample.rows.size(); ++row) {
    if (column >= sample.rows[row].size() || hints.is_missing(sample.rows[row][column])) continue;
    ++(is_number(sample.rows[row][column]) ? found.numbers : found.words);
    found.repeats_first = found.repeats_first || sample.rows[row][column] == sample.rows[0][column];
  }
  return found;
}

bool has_header(const SourceFile& file, const Sample& sample, const Hints& hints) {
  const std::vector<std::string>& first = sample.rows[0];
  std::vector<std::size_t> words_over_numbers, new_words;
  std::vector<float> numbers;
  std::size_t repeated_words = 0;
  for (std::size_t column = 0; column < first.size(); ++column) {
    if (hints.is_missing(first[column])) continue;
    const Evidence below = evidence_below_first(sample, column, hints);
    if (is_number(first[column])) {
      numbers.push_back(parse_float(first[column]).value_or(-1));
    } else if (below.repeats_first || hints.known_words.contains(first[column])) {
      ++repeated_words;
    } else {
      (below.numbers > below.words ? words_over_numbers : new_words).push_back(column);
    }
  }
  const auto doubt = [&](std::size_t column, std::string_view why) {
    file.fail(sample.first.data(), std::to_string(column),
              fmt::format("{}; give --header or --no-header", why));
  };
  // pandas names columns by their numbers, unless it is told otherwise.
  const bool counts_up = numbers.size() >= 3 && numbers[0] == 0 &&
                         std::ranges::adjacent_find(
                             numbers, [](float a, float b) { return b != a + 1; }) == numbers.end();
  if (!words_over_numbers.empty()) {
    if (numbers.empty() || counts_up) return true;
    doubt(words_over_numbers[0], shown(first[words_over_numbers[0]]) +
                                     " is a column's name, or a stray word in a column of numbers");
  }
  if (counts_up) doubt(0, "this row could be data or the columns' numbers");
  if (!numbers.empty() || repeated_words > new_words.size()) return false;
  if (repeated_words != 0) doubt(new_words[0], "this row could be data or the columns' names");
  return true;
}

}  // namespace

bool Hints::is_missing(std::string_view cell) const {
  constexpr std::array<std::string_view, 12> kUsual{"",     "?",   "NA",  "N/A",  "n/a",  "#N/A",
                                                    "<NA>", "NaN", "nan", "NULL", "null", "\\N"};
  return std::ranges::count(kUsual, cell) != 0 || std::ranges::count(missing, cell) != 0;
}

bool is_number(std::string_view cell) { return parse_float(cell) || parse_float(cell, ','); }

bool may_have_thousands(std::string_view cell) {
  const auto take_digits = [&] {
    const std::size_t count = std::min(cell.find_first_not_of("0123456789"), cell.size());
    cell.remove_prefix(count);
    return count;
  };
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  if (cell.starts_with('0') || take_digits() - 1 > 2 || cell.empty()) return false;
  // Spreadsheets in French, Nordic and Swiss locales write the last four.
  constexpr std::array<std::string_view, 8> kMarks{".",      ",",      "'",      " ",
                                                   "\u00A0", "\u202F", "\u2009", "\u2019"};
  const auto* const mark =
      std::ranges::find_if(kMarks, [&](std::string_view it) { return cell.starts_with(it); });
  if (mark == kMarks.end()) return false;
  while (cell.starts_with(*mark)) {
    cell.remove_prefix(mark->size());
    const std::size_t digits = take_digits();
    const bool is_lakh = digits == 2 && *mark == "," && cell.starts_with(',');
    if (digits != 3 && !is_lakh) return false;
  }
  if (!cell.starts_with('.') && !cell.starts_with(',')) return cell.empty();
  cell.remove_prefix(1);
  return take_digits() != 0 && cell.empty();
}

bool is_dressed_number(std::string_view cell) {
  constexpr std::array<std::string_view, 12> kDress{"(", ")", "-", "\u2212", "%",      "$",
                                                    "€", "£", "¥", " ",      "\u00A0", "\u202F"};
  if (is_number(cell) || may_have_thousands(cell)) return false;
  for (std::size_t before = 0; before != cell.size();) {
    before = cell.size();
    for (const std::string_view piece : kDress) {
      if (cell.starts_with(piece)) cell.remove_prefix(piece.size());
      if (cell.ends_with(piece)) cell.remove_suffix(piece.size());
    }
  }
  return is_number(cell) || may_have_thousands(cell);
}

Dialect::Dialect(const SourceFile& file, const Hints& hints,
                 const std::vector<std::string>& expected_names)
    : separator(hints.separator), body(file.text) {
  // Excel's way to name it.
  if (body.starts_with("sep=") && body.size() > 5 && (body[5] == '\n' || body[5] == '\r')) {
    separator = body[4];
    body.remove_prefix(5);
  }
  if (separator == 0) separator = best_separator(file, body, hints, expected_names);
  const Preamble preamble(file, body, separator, hints, expected_names);
  body = preamble.table;
  const Sample sample(file, body, separator);
  if (sample.error) std::rethrow_exception(sample.error);
  if (sample.rows.empty()) file.fail(body.data(), "", "the file has no rows");
  start = sample.first.data();
  if (!preamble.doubt.empty()) file.fail(start, "", preamble.doubt);
  width = sample.rows[0].size();
  const std::set<std::string> first(sample.rows[0].begin(), sample.rows[0].end());
  const bool has_names =
      !expected_names.empty() && std::ranges::all_of(expected_names, [&](const std::string& name) {
        return first.contains(name);
      });
  if (hints.has_header ? *hints.has_header : has_names || has_header(file, sample, hints)) {
    header = sample.rows[0];
    body = {sample.first.data() + sample.first.size(), body.data() + body.size()};
  }
  std::set<std::string_view> seen;
  for (std::size_t column = 0; column < width; ++column) {
    const Evidence below = evidence_below_first(sample, column, hints);
    seems_text.push_back(below.words > below.numbers);
    if (header.empty() || header[column].empty()) continue;
    if (!is_utf8(header[column]))
      file.fail(sample.first.data(), describe(column),
                "the name is not UTF-8; save the file as CSV in UTF-8");
    if (!seen.insert(header[column]).second)
      file.fail(sample.first.data(), describe(column), "an earlier column has this name too");
  }
}

std::string Dialect::describe(std::size_t column) const {
  return column < header.size() ? fmt::format("{} ({})", column, shown(header[column]))
                                : std::to_string(column);
}

}  // namespace stoker::boost
