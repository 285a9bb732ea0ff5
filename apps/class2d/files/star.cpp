#include "files/star.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>
#include <stoker/error.hpp>

namespace stoker::class2d {
namespace {

constexpr std::size_t kMostLabels = 1000;

bool is_space(char letter) { return letter == ' ' || letter == '\t'; }

bool is_quote(char letter) { return letter == '"' || letter == '\''; }

bool is_quoted(std::string_view word) {
  return word.size() > 1 && is_quote(word.front()) && word.front() == word.back();
}

/// A quote closes a value only before a space.
std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  for (std::size_t at = 0; at < line.size() && line[at] != '#';) {
    if (is_space(line[at])) {
      ++at;
      continue;
    }
    const char quote = is_quote(line[at]) ? line[at] : '\0';
    std::size_t end = at + 1;
    while (end < line.size() &&
           !(is_space(line[end]) && (quote == 0 || (line[end - 1] == quote && end > at + 1))))
      ++end;
    words.push_back(line.substr(at, end - at));
    at = end;
  }
  return words;
}

/// Takes a file a line at a time. As in RELION, a row is one line.
class Parser {
 public:
  explicit Parser(std::string file) : file_(std::move(file)) {}

  void read_line(std::string_view text) {
    ++line_;
    const std::vector<std::string_view> words = words_of(text);
    if (words.empty()) return;
    if (words.size() == 1 && is_same_name(words[0].substr(0, 5), "data_")) {
      tables.push_back({.file = file_, .name = std::string(words[0].substr(5)), .is_loop = false});
      return;
    }
    const bool is_label = words[0].starts_with('_'), starts_loop = is_same_name(words[0], "loop_");
    if (tables.empty()) {
      if (is_label || starts_loop) fail("a line such as data_particles must come before this one");
      return;  // RELION passes over a title too.
    }
    if (is_quote(words.back()[0]) && !is_quoted(words.back())) fail("a quote is not closed");
    StarTable& table = tables.back();
    if (starts_loop) {
      if (!table.labels.empty()) fail("a second table needs a data_ line of its own");
      table.is_loop = true;
      add_labels(table, words);
    } else if (is_label && !table.is_loop) {
      add_label(table, words[0]);
      table.values.emplace_back(words.size() > 1 ? words[1] : "\"\"");
      table.lines = {line_};
    } else if (is_label && table.values.empty()) {
      add_labels(table, words);
    } else if (words.size() != 1 || !is_same_name(words[0], "stop_")) {
      add_row(table, words);
    }
  }

  std::vector<StarTable> tables;

 private:
  [[noreturn]] void fail(std::string_view message) const {
    throw InvalidArgument(fmt::format("{}, line {}: {}", file_, line_, message));
  }

  /// The column's number may follow the label without a space, as in `_rlnDefocusU#4`.
  void add_label(StarTable& table, std::string_view word) const {
    const std::string_view label = word.substr(0, word.find('#')).substr(1);
    if (table.column(label)) fail(fmt::format("the label _{:.60} comes twice", label));
    if (table.labels.size() == kMostLabels)
      fail(fmt::format("a block may have {} labels", kMostLabels));
    table.labels.emplace_back(label);
  }

  void add_labels(StarTable& table, const std::vector<std::string_view>& words) const {
    for (const std::string_view word : words) {
      if (word.starts_with('_')) add_label(table, word);
    }
  }

  void add_row(StarTable& table, const std::vector<std::string_view>& words) const {
    if (!table.is_loop || table.labels.empty())
      fail("a row must come after loop_ and the labels of its columns");
    if (words.size() != table.labels.size()) {
      fail(fmt::format("the row has {} values for {} labels; {}", words.size(), table.labels.size(),
                       words.size() < table.labels.size()
                           ? "is the file cut short? Values are separated by spaces or tabs"
                           : "a value with a space in it needs quotes"));
    }
    table.values.insert(table.values.end(), words.begin(), words.end());
    table.lines.push_back(line_);
  }

  std::string file_;
  std::size_t line_ = 0;
};

}  // namespace

std::string read_whole(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  constexpr std::uintmax_t kMostBytes = std::uintmax_t{16} << 30;
  if (!error && size > kMostBytes) error = std::make_error_code(std::errc::file_too_large);
  std::string bytes(error ? 0 : size, '\0');
  if (!error && !std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
    error.assign(errno, std::generic_category());
  if (error) throw Error(fmt::format("cannot read {}: {}", path.string(), error.message()));
  return bytes;
}

bool is_same_name(std::string_view one, std::string_view other) {
  const auto lower = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  };
  return std::ranges::equal(one, other, {}, lower, lower);
}

std::optional<double> number_in(std::string_view word) {
  double value = 0;
  const bool has_plus = word.starts_with('+') && !word.starts_with("+-");
  const auto [end, error] =
      std::from_chars(word.data() + (has_plus ? 1 : 0), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size() || !(std::abs(value) < 1e12))
    return std::nullopt;
  return value;
}

std::vector<StarTable> parse_star(std::string_view text, const std::string& file) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.starts_with("\x93NUMPY")) {
    throw InvalidArgument(
        file + " is a NumPy file, as cryoSPARC's .cs files are; convert it with csparc2star.py");
  }
  Parser parser(file);
  const bool is_text = text.find('\0') == std::string_view::npos;
  while (is_text && !text.empty()) {
    const auto end = static_cast<std::size_t>(
        std::ranges::find_if(text, [](char letter) { return letter == '\n' || letter == '\r'; }) -
        text.begin());
    parser.read_line(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), end + (text.substr(end, 2) == "\r\n" ? 2 : 1)));
  }
  if (parser.tables.empty()) {
    throw InvalidArgument(fmt::format(
        "{} is not a STAR file in UTF-8: {}", file,
        is_text ? "it has no data_ block" : "it has zero bytes, as UTF-16 and binary files do"));
  }
  return std::move(parser.tables);
}

std::vector<StarTable> read_star(const std::filesystem::path& path) {
  return parse_star(read_whole(path), path.string());
}

std::optional<std::size_t> StarTable::column(std::string_view label) const {
  const auto found = std::ranges::find_if(
      labels, [&](const std::string& own) { return is_same_name(own, label); });
  return found == labels.end() ? std::nullopt : std::optional<std::size_t>(found - labels.begin());
}

std::size_t StarTable::required(std::string_view label) const {
  if (const auto found = column(label)) return *found;
  throw InvalidArgument(
      fmt::format("{}: the block data_{} lacks the column {}", file, name, label));
}

std::string_view StarTable::text(std::size_t row, std::size_t column) const {
  const std::string_view value = values[row * labels.size() + column];
  return is_quoted(value) ? value.substr(1, value.size() - 2) : value;
}

double StarTable::number(std::size_t row, std::size_t column) const {
  const std::string_view word = text(row, column);
  const std::optional<double> value = number_in(word);
  if (!value)
    fail(row, fmt::format("{} is '{:.60}', not a number of a usual size", labels[column], word));
  return *value;
}

std::string StarTable::place(std::size_t row) const {
  return fmt::format("{}, row {} (line {})", file, row + 1, lines[row]);
}

void StarTable::fail(std::size_t row, std::string_view message) const {
  throw InvalidArgument(fmt::format("{}: {}", place(row), message));
}

void StarTable::set_column(const std::string& label, std::vector<std::string> column) {
  drop_column(label);
  std::vector<std::string> wider;
  for (std::size_t row = 0; row < column.size(); ++row) {
    std::move(values.begin() + row * labels.size(), values.begin() + (row + 1) * labels.size(),
              std::back_inserter(wider));
    wider.push_back(std::move(column[row]));
  }
  values = std::move(wider);
  labels.push_back(label);
}

void StarTable::drop_column(std::string_view label) {
  const auto dropped = column(label);
  if (!dropped) return;
  std::vector<std::string> narrower;
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (at % labels.size() != *dropped) narrower.push_back(std::move(values[at]));
  }
  values = std::move(narrower);
  labels.erase(labels.begin() + *dropped);
}

std::string star_value(std::string_view text) {
  if (!text.empty() && text.find_first_of(" \t") == std::string_view::npos &&
      std::string_view("#_'\"").find(text[0]) == std::string_view::npos)
    return std::string(text);
  return fmt::format("{0}{1}{0}", text.find('"') == std::string_view::npos ? '"' : '\'', text);
}

std::string star_loop(std::string_view name, const std::vector<std::string>& labels) {
  std::string text = fmt::format("\n# version 30001\n\ndata_{}\n\nloop_\n", name);
  for (std::size_t at = 0; at < labels.size(); ++at)
    text += fmt::format("_{} #{}\n", labels[at], at + 1);
  return text;
}

std::string star_block(const StarTable& table, std::string_view name) {
  if (!table.is_loop) {
    std::string text = fmt::format("\n# version 30001\n\ndata_{}\n\n", name);
    for (std::size_t at = 0; at < table.labels.size(); ++at)
      text += fmt::format("_{:<48} {}\n", table.labels[at], table.values[at]);
    return text;
  }
  std::string text = star_loop(name, table.labels);
  for (std::size_t at = 0; at < table.values.size(); ++at)
    text.append(table.values[at]) += (at + 1) % table.labels.size() == 0 ? '\n' : ' ';
  return text;
}

std::string star_pairs(std::string_view name,
                       const std::vector<std::pair<std::string, std::string>>& pairs) {
  StarTable table{.is_loop = false};
  for (const auto& [label, value] : pairs) {
    table.labels.push_back(label);
    table.values.push_back(star_value(value));
  }
  return star_block(table, name);
}

}  // namespace stoker::class2d
