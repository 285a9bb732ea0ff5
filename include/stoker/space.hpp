#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "stoker/detail/export.hpp"

namespace stoker {

/// A parameter of a search and the values to try, whole numbers or any text that a define may have.
/// The first value is the default.
struct Knob {
  Knob(std::string its_name, std::initializer_list<std::int64_t> numbers)
      : name(std::move(its_name)) {
    for (const std::int64_t number : numbers) values.push_back(std::to_string(number));
  }
  Knob(std::string its_name, std::vector<std::string> texts)
      : name(std::move(its_name)), values(std::move(texts)) {}

  std::string name;
  std::vector<std::string> values;
};

/// The configurations that a search may try: every choice of values that meets the constraints.
struct Space {
  std::vector<Knob> knobs;
  /// Integer expressions in C's syntax that must all hold, such as `X * Y <= 1024`.
  std::vector<std::string> constraints{};
};

/// One value for each knob.
struct STOKER_API Configuration {
  /// A knob's value as a number. Throws InvalidArgument if it has none.
  std::int64_t operator[](const std::string& knob) const;
  /// As in `TILE=16 UNROLL=4`.
  [[nodiscard]] std::string text() const;
  bool operator==(const Configuration&) const = default;

  std::map<std::string, std::string> values;
};

/// Where a search starts: the first value of each knob or, if that breaks a constraint, the first
/// configuration that does not. Throws InvalidArgument if the space is malformed or empty.
STOKER_API Configuration default_configuration(const Space& space);

/// The value in one configuration of an expression that is written like a constraint. Empty if it
/// divides by zero. Throws InvalidArgument if it is not an integer expression of the space's knobs.
STOKER_API std::optional<std::int64_t> evaluate_expression(const std::string& expression,
                                                           const Space& space,
                                                           const Configuration& configuration);

}  // namespace stoker
