#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "language/token.hpp"
#include "stoker/space.hpp"
#include "tune/domain.hpp"

namespace stoker::tune {

/// An integer expression of a space's knobs, in C's syntax. `and`, `or` and `not` are taken too.
class Formula {
 public:
  /// Throws InvalidArgument, naming the fault.
  Formula(const std::string& text, const std::vector<Knob>& knobs);

  /// Empty if it divides by zero. Only the knobs that it names need have values.
  [[nodiscard]] std::optional<std::int64_t> at(const Point& point);
  /// The knobs that it names, by their places.
  [[nodiscard]] std::vector<std::size_t> knobs() const;
  /// What `at` takes, in units of an ordinary expression's time.
  [[nodiscard]] std::size_t cost() const { return 1 + tokens_.size() / 256; }

 private:
  struct Slot {
    std::size_t token;
    std::size_t knob;
    std::vector<std::int64_t> values;
  };

  language::Tokens tokens_;
  std::vector<Slot> slots_;
};

}  // namespace stoker::tune
