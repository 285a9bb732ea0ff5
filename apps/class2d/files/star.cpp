#include "files/star.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>
#include <stoker/error.hpp>

namespace stoker::class2d {
namespace {

bool is_space(char letter) { return letter == ' ' || letter == '\t'; }

/// A quote closes a value only before a space.
std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  for (std::size_t at = 0; at < line.size() && line[at] != '#';) {
    if (is_space(line[at])) {
      ++at;
      continue;
    }
    const char quote = line[at] == '"' || line[at] == '\'' ? line[at] : '\0';
    std::size_t end = at + 1;
    while (end < line.size() &&
           !(is_space(line[end]) && (quote == 0 || (line[end - 1] == quote && end > at + 1))))
      ++end;
    words.push_back(line.substr(at, end - at));
    at = end;
  }
  return words;
}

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

std::vector<StarTable> read_star(const std::filesystem::path& path) {
  constexpr std::size_t kMostLabels = 1000;
  const std::string bytes = read_whole(path);
  std::string_view text = bytes;
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<StarTable> tables;
  bool is_loop = false;
  for (std::size_t line = 1; !text.empty(); ++line) {
    const auto fail = [&](std::string_view message) {
      throw InvalidArgument(fmt::format("{}, line {}: {}", path.string(), line, message));
    };
    const auto end = static_cast<std::size_t>(
        std::ranges::find_if(text, [](char letter) { return letter == '\n' || letter == '\r'; }) -
        text.begin());
    const std::vector<std::string_view> words = words_of(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), end + (text.substr(end, 2) == "\r\n" ? 2 : 1)));
    if (words.empty()) continue;
    if (words.size() == 1 && words[0].starts_with("data_")) {
      tables.push_back({path.string(), std::string(words[0].substr(5))});
      is_loop = false;
      continue;
    }
    if (tables.empty()) fail("this is not a STAR file in UTF-8, which starts with a data_ block");
    StarTable& table = tables.back();
    if (words[0] == "loop_" && table.labels.empty()) {
      is_loop = true;
    } else if (words[0].starts_with('_') && (!is_loop || table.values.empty())) {
      if (table.column(words[0].substr(1)))
        fail(fmt::format("the label {:.60} comes twice", words[0]));
      if (table.labels.size() == kMostLabels)
        fail(fmt::format("a block may have {} labels", kMostLabels));
      table.labels.emplace_back(words[0].substr(1));
      if (!is_loop) table.values.emplace_back(words.size() > 1 ? words[1] : "\"\"");
      if (!is_loop) table.lines = {line};
    } else if (is_loop && words.size() == table.labels.size()) {
      table.values.insert(table.values.end(), words.begin(), words.end());
      table.lines.push_back(line);
    } else {
      fail(fmt::format("the row has {} values for {} labels; is the file cut short?", words.size(),
                       is_loop ? table.labels.size() : 0));
    }
  }
  return tables;
}

std::optional<std::size_t> StarTable::column(std::string_view label) const {
  const auto found = std::ranges::find(labels, label);
  return found == labels.end() ? std::nullopt : std::optional<std::size_t>(found - labels.begin());
}

std::size_t StarTable::required(std::string_view label) const {
  if (const auto found = column(label)) return *found;
  throw InvalidArgument(
      fmt::format("{}: the block data_{} lacks the column {}", file, name, label));
}

std::string_view StarTable::text(std::size_t row, std::size_t column) const {
  const std::string_view value = values[row * labels.size() + column];
  const bool is_quoted =
      value.size() > 1 && value.front() == value.back() && (value[0] == '"' || value[0] == '\'');
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

double StarTable::number(std::size_t row, std::size_t column) const {
  const std::string_view word = text(row, column);
  double value = 0;
  const auto [end, error] = std::from_chars(word.data() + (word.starts_with('+') ? 1 : 0),
                                            word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size() || !(std::abs(value) < 1e12))
    fail(row, fmt::format("{} is '{:.60}', not a number of a usual size", labels[column], word));
  return value;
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

std::string star_pairs(std::string_view name,
                       const std::vector<std::pair<std::string, std::string>>& pairs) {
  std::string text = fmt::format("\n# version 30001\n\ndata_{}\n\n", name);
  for (const auto& [label, value] : pairs)
    text += fmt::format("_{:<48} {}\n", label, star_value(value));
  return text;
}

}  // namespace stoker::class2d
