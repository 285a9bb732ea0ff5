// The Builder's unary, binary and conditional operators.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "language/c/builder.hpp"

namespace stoker::language::c {

using Kind = Expression::Kind;

bool is_comparison(std::string_view operation) {
  return one_of(operation, {"==", "!=", "<", ">", "<=", ">=", "&&", "||"});
}

Operand Builder::unary(std::string_view operation, Operand operand) {
  operand = value(operand);
  if (operation == "!") return binary("==", operand, integer(0));
  if (!operand->type.is_number() || (operation == "~" && is_real(operand->type.scalar)))
    fail(fmt::format("{} cannot be applied to {}", operation, describe(operand->type)));
  require_arithmetic(operand->type);
  if (operand->type.is_scalar()) operand = convert_number(operand, promoted(operand->type.scalar));
  if (operation == "+") return operand;
  const Type& type = operand->type;
  if (std::optional<Constant> known = operand->constant) {
    for (Bits& one : known->lanes) one = fold_unary(operation, type.scalar, one);
    return constant(type, *known);
  }
  return add({.kind = Kind::unary,
              .type = type,
              .operands = {operand},
              .operation = std::string(operation)});
}

/// The usual arithmetic conversions. A scalar takes the type of a vector, which is never promoted.
Type Builder::common_type(const Type& left, const Type& right) const {
  if (left.is_scalar() && right.is_scalar())
    return number(promoted(std::max(left.scalar, right.scalar)));
  const Type& vector = left.is_vector() ? left : right;
  const Type& other = left.is_vector() ? right : left;
  const bool fits = other.is_scalar() ? is_real(vector.scalar) || !is_real(other.scalar)
                                      : same_type(vector, other);
  if (!vector.is_vector() || !fits)
    fail(fmt::format("{} and {} have no common type", describe(left), describe(right)));
  return number(vector.scalar, vector.lanes);
}

/// Unlike an assignment, an operator widens true to lanes of 1.
Operand Builder::widened(Operand operand, const Type& to) {
  return operand->type.is_scalar() && to.is_vector() ? splat(operand, to) : convert(operand, to);
}

/// Takes operands of one type.
Operand Builder::arithmetic(std::string_view operation, Operand left, Operand right) {
  const Type& type = left->type;
  require_arithmetic(type);
  const bool compares = is_comparison(operation);
  if (is_real(type.scalar) && !compares && !one_of(operation, {"+", "-", "*", "/"}))
    fail(fmt::format("{} cannot be applied to {}", operation, describe(type)));
  const bool gives_mask = compares && type.is_vector();
  const Type result = gives_mask ? number(integer_of(bytes_of(type.scalar), true), type.lanes)
                      : compares ? number(Scalar::i32)
                                 : number(type.scalar, type.lanes);
  Constant known;
  for (std::size_t at = 0; left->constant && right->constant && at < type.lanes; ++at) {
    const auto folded =
        fold_binary(operation, type.scalar, left->constant->lanes[at], right->constant->lanes[at]);
    if (folded) known.lanes.push_back(gives_mask ? -*folded : *folded);
  }
  if (known.lanes.size() == type.lanes) return constant(result, known);
  return add({.kind = Kind::binary,
              .type = result,
              .operands = {left, right},
              .operation = std::string(operation)});
}

Operand Builder::logical(std::string_view operation, Operand left, Operand right) {
  left = condition(left);
  right = condition(right);
  if (left->constant) {
    const bool is_true = left->constant->lanes[0] != 0;
    if (is_true == (operation == "||")) return integer(is_true);
    if (right->constant) return integer(right->constant->lanes[0]);
  }
  return add({.kind = Kind::binary,
              .type = number(Scalar::i32),
              .operands = {left, right},
              .operation = std::string(operation)});
}

Operand Builder::pointer_operation(std::string_view operation, Operand left, Operand right) {
  if (operation == "+" && right->type.is_pointer()) std::swap(left, right);
  const Type pointer = left->type.is_pointer() ? left->type : right->type;
  // As in GNU C, a void pointer counts in bytes.
  const std::size_t stride = pointer.target->is_void() ? 1 : bytes_of(*pointer.target);
  const bool is_offset = one_of(operation, {"+", "-"}) && right->type.is_integer();
  const bool is_distance = operation == "-" && left->type.is_pointer() && right->type.is_pointer();
  if (!is_comparison(operation) && (stride == 0 || !(is_offset || is_distance))) {
    fail(fmt::format("{} cannot be applied to {} and {}", operation, describe(left->type),
                     describe(right->type)));
  }
  if (!is_offset) {
    left = convert(left, pointer);
    right = convert(right, pointer);
  }
  const Type result = is_offset ? pointer : number(is_distance ? Scalar::i64 : Scalar::i32);
  if (left->constant && right->constant) {
    const Bits first = left->constant->lanes[0];
    const Bits second = right->constant->lanes[0];
    if (is_offset) {
      const Bits offset = *fold_binary(operation, Scalar::u64, first, second * stride);
      return constant(result, {{offset}, left->constant->base});
    }
    if (left->constant->base == right->constant->base) {
      return integer(is_distance ? *fold_binary("/", Scalar::i64, first - second, stride)
                                 : *fold_binary(operation, Scalar::u64, first, second),
                     result.scalar);
    }
  }
  if (is_offset && bytes_of(right->type) > 8) right = convert_number(right, Scalar::i64);
  return add({.kind = Kind::binary,
              .type = result,
              .operands = {left, right},
              .operation = std::string(operation)});
}

Operand Builder::binary(std::string_view operation, Operand left, Operand right) {
  left = value(left);
  right = value(right);
  const bool has_vector = left->type.is_vector() || right->type.is_vector();
  if (one_of(operation, {"&&", "||"}) && !has_vector) return logical(operation, left, right);
  if (left->type.is_pointer() || right->type.is_pointer())
    return pointer_operation(operation, left, right);
  if (!one_of(operation, {"<<", ">>"})) {
    const Type type = common_type(left->type, right->type);
    return arithmetic(operation, widened(left, type), widened(right, type));
  }

  // A shift has the type of its left operand, and takes its count modulo that type's width.
  const Type& count = right->type;
  if (!left->type.is_number() || !count.is_number() || is_real(count.scalar) ||
      (count.is_vector() && count.lanes != left->type.lanes)) {
    fail(fmt::format("cannot shift {} by {}", describe(left->type), describe(count)));
  }
  left = unary("+", left);
  const Type& type = left->type;
  if (std::optional<Constant> known = right->constant; known && count.is_vector()) {
    for (Bits& one : known->lanes) one = wrapped(one, type.scalar);
    right = constant(type, *known);
  } else if (count.is_vector() && count.scalar != type.scalar) {
    right = add({.kind = Kind::built_in,
                 .type = type,
                 .operands = {right},
                 .operation = "convert",
                 .variant = "usual",
                 .is_lanewise = true});
  }
  const Operand mask = widened(integer(8 * bytes_of(type.scalar) - 1), type);
  return arithmetic(operation, left, arithmetic("&", widened(right, type), mask));
}

/// A vector condition evaluates both operands, and chooses each lane by its top bit.
Operand Builder::choose_lanes(Operand test, Operand yes, Operand no) {
  const bool are_scalars = yes->type.is_scalar() && no->type.is_scalar();
  const Type type = are_scalars
                        ? number(std::max(yes->type.scalar, no->type.scalar), test->type.lanes)
                        : common_type(yes->type, no->type);
  if (is_real(test->type.scalar) || test->type.lanes != type.lanes)
    fail(fmt::format("{} cannot choose the lanes of {}", describe(test->type), describe(type)));
  yes = widened(yes, type);
  no = widened(no, type);
  if (test->constant && yes->constant && no->constant) {
    Constant known = *no->constant;
    const Scalar with_sign = integer_of(bytes_of(test->type.scalar), true);
    for (std::size_t at = 0; at < type.lanes; ++at) {
      if (static_cast<SignedBits>(wrapped(test->constant->lanes[at], with_sign)) < 0)
        known.lanes[at] = yes->constant->lanes[at];
    }
    return constant(type, known);
  }
  return add({.kind = Kind::built_in,
              .type = type,
              .operands = {no, yes, test},
              .operation = "select_lane",
              .is_lanewise = true});
}

Operand Builder::conditional(Operand test, Operand yes, Operand no) {
  test = value(test);
  yes = value(yes);
  no = value(no);
  if (test->type.is_vector()) return choose_lanes(test, yes, no);
  test = condition(test);
  const Type& first = yes->type;
  const Type& second = no->type;
  Type type = first;
  if (first.is_void() || second.is_void()) {
    type = {};
  } else if (first.is_number() && second.is_number()) {
    type = common_type(first, second);
  } else if (first.is_pointer() && second.is_pointer()) {
    // A null pointer takes the other's type. Otherwise pointers that differ meet as void pointers.
    const auto is_null = [](Operand one) {
      return one->constant && one->constant->base == nullptr && one->type.target->is_void();
    };
    Type target = is_null(yes) ? *second.target : *first.target;
    if (!is_null(yes) && !is_null(no) && !same_type(target, *second.target)) target = {};
    if (same_type(target, *second.target) && alignment_of(*second.target) < alignment_of(target))
      target = *second.target;
    type = pointer_to(
        qualified(qualified(target, first.target->qualifiers), second.target->qualifiers));
  } else if (second.is_pointer()) {
    type = second;
  }
  yes = type.is_void() ? cast(yes, type) : widened(yes, type);
  no = type.is_void() ? cast(no, type) : widened(no, type);
  if (test->constant) return test->constant->lanes[0] != 0 ? yes : no;
  return add({.kind = Kind::conditional, .type = type, .operands = {test, yes, no}});
}

}  // namespace stoker::language::c
