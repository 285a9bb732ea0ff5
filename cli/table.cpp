#include "table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <stoker/error.hpp>
#include <stoker/files.hpp>
#include <utility>

#include "byte_sizes.hpp"
#include "text.hpp"

namespace stoker::cli {
namespace {

std::vector<std::string> fields_of(std::string_view line, char separator) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (const char letter : line) {
    quoted ^= letter == '"';
    if (letter == separator && !quoted) {
      fields.emplace_back();
    } else if (letter != '"') {
      fields.back() += letter;
    }
  }
  for (std::string& field : fields) field = trim(field);
  return fields;
}

bool is_word(std::string_view text, std::string_view word) {
  return std::ranges::equal(text, word, {}, [](unsigned char it) { return std::tolower(it); });
}

}  // namespace

Table::Table(std::string its_path, std::initializer_list<std::string_view> needed)
    : path(std::move(its_path)) {
  std::string text = read_file(path, kGiB);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  std::erase(text, '\r');
  const auto has_header = [&] {
    return std::ranges::all_of(needed, [&](auto name) { return column(name) < names.size(); });
  };
  bool past_header = false;
  std::size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (line.find_first_not_of(",;\t \"") == std::string_view::npos) continue;
    if (past_header) {
      Row& row = rows.emplace_back(Row{number, fields_of(line, separator)});
      if (std::ranges::count(line, '"') % 2 != 0 && row.fields.size() < names.size())
        fail(row, "a quote is not closed on this line");
      while (row.fields.size() > names.size() && row.fields.back().empty()) row.fields.pop_back();
      if (row.fields.size() > names.size()) fail(row, "this row has more fields than the header");
      row.fields.resize(names.size());
      if (is_word(row.fields[0], "total") || is_word(row.fields[0], "sum"))
        fail(row, "remove this row of totals");
    }
    for (const char candidate : {',', ';', '\t'}) {
      if (past_header) break;
      names = fields_of(line, separator = candidate);
      past_header = has_header();
    }
  }
  if (!past_header) {
    throw Error(fmt::format("{} has no header with the column{} {}, as UTF-8 text", path,
                            needed.size() == 1 ? "" : "s",
                            fmt::join(needed.begin(), needed.end(), ", ")));
  }
  for (const std::string_view name : needed) {
    if (std::ranges::count_if(names, [&](const auto& own) { return is_word(own, name); }) > 1)
      throw Error(fmt::format("{} has two columns called {}", path, name));
  }
  if (rows.empty()) throw Error(fmt::format("{} has no rows", path));
}

std::size_t Table::column(std::string_view name) const {
  const auto is_it = [&](const std::string& text) { return is_word(text, name); };
  return static_cast<std::size_t>(std::ranges::find_if(names, is_it) - names.begin());
}

void Table::fail(const Row& row, std::string_view cause) const {
  throw Error(fmt::format("{}:{}: {}", path, row.line, cause));
}

std::string csv_field(std::string text) {
  if (text.find_first_of("=+-@") == 0 && !parse_number<double>(text))
    text.insert(text.begin(), '\'');
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  return fmt::format("\"{}\"", fmt::join(split(text, '"'), "\"\""));
}

}  // namespace stoker::cli
