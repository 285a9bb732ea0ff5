#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdlib>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stoker {

/// Every field, the empty ones too.
std::vector<std::string_view> split(std::string_view text, char separator);

/// Without the spaces and tabs around it.
std::string_view trim(std::string_view text);

/// As in `1.5 GiB`.
std::string format_bytes(std::size_t bytes);

/// The number that is the whole of `text`.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

inline bool one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), text) != choices.end();
}

/// An environment variable, empty if it is not set.
inline std::string_view setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace stoker
