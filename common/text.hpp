#pragma once

#include <charconv>
#include <optional>
#include <string_view>
#include <vector>

/// Every field, the empty ones too.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> fields;
  for (std::size_t start = 0; start <= text.size(); start += fields.back().size() + 1)
    fields.push_back(text.substr(start, text.find(separator, start) - start));
  return fields;
}

/// Without the spaces and tabs around it.
inline std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

/// The number that is the whole of `text`.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  const char* const end = text.data() + text.size();
  Number value{};
  const std::from_chars_result parsed = std::from_chars(text.data(), end, value);
  return parsed.ec == std::errc{} && parsed.ptr == end ? std::optional(value) : std::nullopt;
}
