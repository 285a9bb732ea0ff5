#include "text/source_file.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <cstdlib>

#include "model/document.hpp"

namespace stoker::boost {

SourceFile::SourceFile(std::string its_name, FileBytes bytes)
    : name(std::move(its_name)), bytes_(std::move(bytes)), text(bytes_.view()) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (const std::size_t at = text.substr(0, 4096).find('\0'); at != std::string_view::npos)
    fail(&text[at], "", "this is not UTF-8 text; save it as CSV in UTF-8");
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos)
    fail(text.data(), "", "the file is empty");
}

std::size_t SourceFile::line_of(const char* place) const {
  std::size_t line = 1;
  for (const char* at = text.data(); at < place; ++at)
    line += *at == '\n' || (*at == '\r' && (at + 1 == place || at[1] != '\n')) ? 1 : 0;
  return line;
}

void SourceFile::fail(const char* place, std::string_view column, std::string_view message) const {
  throw InvalidArgument(fmt::format("{}, line {}{}{}: {}", name, line_of(place),
                                    column.empty() ? "" : ", column ", column, message));
}

std::string_view piece_of(std::string_view text, std::size_t index, std::size_t count) {
  const auto start_of = [&](std::size_t piece) {
    return piece == 0 ? 0
                      : std::min(text.find('\n', text.size() * piece / count), text.size() - 1) + 1;
  };
  return text.empty() ? text : text.substr(start_of(index), start_of(index + 1) - start_of(index));
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

std::string shown(std::string_view cell) {
  constexpr std::size_t kLongest = 60;
  const std::string start =
      std::string(cell.substr(0, kLongest)) + (cell.size() > kLongest ? "..." : "");
  return Json(start).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::optional<float> parse_float(std::string_view text, char decimal_mark) {
  constexpr std::string_view kMinusSign = "\u2212";
  const bool has_minus_sign = text.starts_with(kMinusSign);
  if (has_minus_sign || text.starts_with('+')) {
    text.remove_prefix(has_minus_sign ? kMinusSign.size() : 1);
    if (text.starts_with('-')) return std::nullopt;
  }
  double value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = fast_float::from_chars_advanced(
      text.data(), end, value,
      fast_float::parse_options(fast_float::chars_format::general, decimal_mark));
  if (parsed.ec == std::errc::invalid_argument || parsed.ptr != end) return std::nullopt;
  return static_cast<float>(has_minus_sign ? -value : value);
}

}  // namespace stoker::boost
