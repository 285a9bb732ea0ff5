#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "stoker/numbers.hpp"
#include "stoker/variable.hpp"

namespace stoker {

/// A buffer or a number, under the name that an expression knows it by.
struct Operand {
  Operand(std::string its_name, const Numbers& buffer) : name(std::move(its_name)), value(buffer) {}
  Operand(std::string its_name, Number number) : name(std::move(its_name)), value(number) {}
  Operand(std::string its_name, const Variable& its_variable)
      : name(std::move(its_name)), value(its_variable.value()), variable(its_variable) {}

  std::string name;
  std::variant<Numbers, Number> value;
  std::optional<Variable> variable{};  ///< if set, `value` gives only the type
};

/// The values that an algorithm reads: a buffer, or one expression of OpenCL C for each element.
///
///     stoker::Expression{"a * x + y", {{"a", 2.0F}, {"x", x}, {"y", y}}}
///
/// A buffer's name stands for its element at the index `i`, and all such buffers have one size. A
/// buffer with a subscript, as in `total[0]` or `x[column]`, may have any size.
class STOKER_API Expression {
 public:
  // NOLINTBEGIN(google-explicit-constructor): a plain buffer is the commonest expression
  Expression(const Numbers& buffer) : Expression("x", {{"x", buffer}}) { is_buffer_ = true; }
  template <Numeric T>
  Expression(const View<T>& buffer) : Expression(Numbers(buffer)) {}
  // NOLINTEND(google-explicit-constructor)

  /// `size` is needed only if no buffer gives it.
  Expression(std::string text, std::vector<Operand> operands,
             std::optional<std::size_t> size = std::nullopt)
      : text_(std::move(text)), operands_(std::move(operands)), size_(size) {}

  /// The type that C gives its value. This and `size` throw InvalidArgument for a bad expression.
  [[nodiscard]] NumberType type() const;
  /// The number of values that it gives.
  [[nodiscard]] std::size_t size() const;

 private:
  friend detail::ExpressionAccess;

  std::string text_;
  std::vector<Operand> operands_;
  std::optional<std::size_t> size_;
  bool is_buffer_ = false;
};

/// How a reduction or a scan combines two values: an expression of `a` and `b`, such as
/// `{"max(a, b)", 0}`. It must be associative, and `a` is always the earlier of the two. Combining
/// a value with the identity, on either side, must give that value.
struct Operator {
  std::string expression;
  Number identity;
};

}  // namespace stoker
