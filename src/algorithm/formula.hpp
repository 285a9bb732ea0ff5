#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stoker/numbers.hpp"

namespace stoker::algorithm {

/// What reading an expression needs to know of an operand.
struct Symbol {
  std::string_view name;
  NumberType type;
  bool is_buffer;
};

/// A user's expression that has been checked, and rewritten for kernels/expression.cl. Its operands
/// are called operand0, operand1 and so on there, so their own names may be any at all.
struct Formula {
  enum class Use { elementwise, indexed, scalar };

  std::string code;
  NumberType type = NumberType::int32;
  std::vector<Use> uses;                 ///< for each operand
  std::vector<std::size_t> least_sizes;  ///< for each operand, as its literal subscripts ask
  bool has_computed_subscripts = false;  ///< only the device can check those
};

/// Throws InvalidArgument unless the text is one expression of OpenCL C with a number as its value
/// and no effects. With `has_index`, it may use `i`. Formulas are remembered, so this is quick.
std::shared_ptr<const Formula> read_formula(std::string_view text, std::span<const Symbol> symbols,
                                            bool has_index);

}  // namespace stoker::algorithm
