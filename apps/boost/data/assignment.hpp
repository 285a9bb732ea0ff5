#pragma once

#include <fmt/format.h>

#include <charconv>
#include <limits>
#include <stoker/error.hpp>
#include <string_view>
#include <vector>

/// Parameters as XGBoost gives them: in text, from users and in models alike.
namespace stoker::boost {

/// Throws if `name` is not there, and says which is nearest.
std::size_t place_among(const std::vector<std::string_view>& names, std::string_view name,
                        std::string_view what);
std::string_view without_brackets(std::string_view item);
/// From `a,b`, `(a, b)`, `[a, b]` or `{'a': 1}`.
std::vector<std::string_view> items_of(std::string_view list);

struct Assignment {
  template <class Number>
  [[nodiscard]] Number number(Number least = 0,
                              Number most = std::numeric_limits<Number>::max()) const {
    Number value{};
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, value);
    if (parsed.ec == std::errc() && parsed.ptr == end && value >= least && value <= most)
      return value;
    throw InvalidArgument(fmt::format(
        "{} is '{}', and must be a {}number from {} {}", name, text,
        std::is_integral_v<Number> ? "whole " : "", least,
        most == std::numeric_limits<Number>::max() ? "up" : fmt::format("to {}", most)));
  }
  std::size_t one_of(
      const std::vector<std::string_view>& choices) const {  // NOLINT: or only checks
    return place_among(choices, text, name);
  }
  bool flag() const {  // NOLINT: or only checks
    return one_of({"false", "true", "False", "True", "0", "1"}) % 2 == 1;
  }

  std::string_view name, text;
};

}  // namespace stoker::boost
