// The Builder's values: constants, loads, conversions and vector literals.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "language/c/builder.hpp"

namespace stoker::language::c {

using Kind = Expression::Kind;

void Builder::fail(const std::string& message) const { language::fail(cursor_.where(), message); }

void Builder::unsupported(const std::string& what) const {
  throw Unsupported(cursor_.where(), what);
}

Operand Builder::add(Expression expression) {
  // Nesting in the source is limited to about a thousand levels, and each may need a conversion.
  constexpr std::size_t kMaxDepth = 2200;
  constexpr std::size_t kMaxExpressions = 8'000'000;
  if (unit_.expressions.size() > kMaxExpressions)
    exceed(cursor_.where(), "the source has over 8 million operations");
  for (const Operand& operand : expression.operands) {
    const bool continues_chain = expression.kind == Kind::binary && operand->kind == Kind::binary &&
                                 &operand == expression.operands.data();
    expression.depth = std::max(expression.depth, operand->depth + (continues_chain ? 0 : 1));
    expression.has_effects |= operand->has_effects;
  }
  if (expression.depth > kMaxDepth) exceed(cursor_.where(), "this expression nests too deeply");
  expression.where = cursor_.where();
  return &unit_.expressions.emplace_back(std::move(expression));
}

Operand Builder::constant(Type type, Constant value) {
  return add({.type = unqualified(std::move(type)), .constant = std::move(value)});
}

Operand Builder::integer(Bits value, Scalar scalar) {
  return constant(number(scalar), {{wrapped(value, scalar)}});
}

Operand Builder::zero(const Type& type) {
  require_arithmetic(type);
  return constant(type, {std::vector<Bits>(type.lanes)});
}

void Builder::require_arithmetic(const Type& type) const {
  if (type.is_number() && type.scalar == Scalar::f16) {
    unsupported(describe(type) + " needs cl_khr_fp16; vload_half and vstore_half work without it");
  }
}

Operand Builder::value(Operand operand) {
  if (!operand->is_place) return operand;
  const Type& type = operand->type;
  if (type.is_array()) return address_as(operand, part_of(type, *type.target, 0));
  if (operand->constant) return constant(type, *operand->constant);
  if (operand->kind == Kind::swizzle) return swizzle(value(operand->operands[0]), operand->picks);
  if (type.is_void()) return cast(address(operand), type);
  if (!is_complete(type) && !type.is_handle())
    fail(fmt::format("{} is not defined", describe(type)));
  return add({.kind = Kind::load,
              .type = unqualified(type),
              .operands = {operand},
              .has_effects = type.qualifiers.is_volatile});
}

Operand Builder::convert_number(Operand operand, Scalar to) {
  const Scalar from = operand->type.scalar;
  if (from == to) return operand;
  require_arithmetic(operand->type);
  require_arithmetic(number(to));
  if (operand->constant) {
    if (const auto folded = fold_conversion(operand->constant->lanes[0], from, to))
      return constant(number(to), {{*folded}});
  }
  return add({.kind = Kind::convert, .type = number(to), .operands = {operand}});
}

/// From or to a pointer.
Operand Builder::convert_pointer(Operand operand, const Type& to) {
  if (operand->type.is_integer()) operand = convert_number(operand, Scalar::u64);
  const bool is_test = to.is_integer() && to.scalar == Scalar::boolean;
  const Type step = to.is_pointer() || is_test ? unqualified(to) : number(Scalar::u64);
  const auto& known = operand->constant;
  if (known && is_test) return integer(known->base != nullptr || known->lanes[0] != 0, to.scalar);
  operand = known && (to.is_pointer() || known->base == nullptr)
                ? constant(step, *known)
                : add({.kind = Kind::convert, .type = step, .operands = {operand}});
  return to.is_pointer() ? operand : convert_number(operand, to.scalar);
}

Operand Builder::splat(Operand scalar, const Type& to) {
  scalar = convert_number(scalar, to.scalar);
  if (scalar->constant) return constant(to, {std::vector(to.lanes, scalar->constant->lanes[0])});
  return add({.kind = Kind::convert, .type = unqualified(to), .operands = {scalar}});
}

Operand Builder::convert(Operand operand, const Type& to) {
  operand = value(operand);
  const Type& from = operand->type;
  if (from.is_scalar() && to.is_scalar()) return convert_number(operand, to.scalar);
  if (from.is_scalar() && to.is_vector()) {
    // In a vector, true is -1.
    return splat(from.scalar == Scalar::boolean ? unary("-", operand) : operand, to);
  }
  if ((from.is_pointer() && (to.is_pointer() || to.is_integer())) ||
      (from.is_integer() && to.is_pointer())) {
    return convert_pointer(operand, to);
  }
  if (from.is_integer() && to.is_sampler()) {
    if (!operand->constant) fail("only a constant integer can make a sampler");
    return constant(to, *convert_number(operand, Scalar::u32)->constant);
  }
  if (same_type(from, to) && !to.is_void()) return operand;
  const bool are_vectors = from.is_vector() && to.is_vector();
  fail(fmt::format("cannot convert {} to {}{}", describe(from), describe(to),
                   are_vectors ? fmt::format("; use convert_{0} or as_{0}", describe(to)) : ""));
}

Operand Builder::cast(Operand operand, const Type& to) {
  if (!to.is_void()) return convert(operand, to);
  return add({.kind = Kind::convert, .type = {}, .operands = {value(operand)}});
}

Operand Builder::condition(Operand operand) {
  operand = value(operand);
  if (!operand->type.is_scalar() && !operand->type.is_pointer())
    fail(fmt::format("a condition must be a scalar, not {}", describe(operand->type)));
  require_arithmetic(operand->type);
  return operand->constant ? convert(operand, number(Scalar::boolean)) : operand;
}

Operand Builder::vector(const Type& type, std::span<const Operand> parts) {
  if (parts.size() == 1) {
    const Operand only = value(parts[0]);
    return only->type.is_scalar() ? splat(only, type) : convert(only, type);
  }
  std::vector<Operand> read;
  for (const Operand part : parts) read.push_back(value(part));
  // A vector part is saved before the lanes are gathered. The scalars must keep their turn then.
  const bool has_vectors =
      std::ranges::any_of(read, [](Operand part) { return part->type.is_vector(); });
  std::vector<Operand> steps;
  std::vector<Operand> lanes;
  for (Operand part : read) {
    if (has_vectors) part = saved(part, steps);
    if (!part->type.is_vector()) {
      lanes.push_back(convert(part, number(type.scalar)));
      continue;
    }
    if (part->type.scalar != type.scalar)
      fail(fmt::format("{} cannot be a part of {}", describe(part->type), describe(type)));
    for (std::size_t at = 0; at < part->type.lanes; ++at) lanes.push_back(lane(part, integer(at)));
  }
  if (lanes.size() != type.lanes) {
    fail(fmt::format("{} needs {} components, but has {}", describe(type), type.lanes,
                     lanes.size()));
  }
  Constant known;
  for (const Operand one : lanes) {
    if (one->constant) known.lanes.push_back(one->constant->lanes[0]);
  }
  steps.push_back(known.lanes.size() == lanes.size()
                      ? constant(type, known)
                      : add({.kind = Kind::vector, .type = unqualified(type), .operands = lanes}));
  return sequence(std::move(steps));
}

Operand Builder::sequence(std::vector<Operand> steps) {
  for (Operand& step : steps) step = value(step);
  if (steps.size() == 1) return steps[0];
  Type type = steps.back()->type;
  return add({.kind = Kind::sequence, .type = std::move(type), .operands = std::move(steps)});
}

Operand Builder::saved(Operand operand, std::vector<Operand>& steps) {
  operand = value(operand);
  if (operand->constant) return operand;
  const Operand copy = variable(new_variable("", operand->type, Variable::Storage::temporary));
  steps.push_back(assign(copy, operand));
  return value(copy);
}

SignedBits Builder::integer_constant(Operand operand) {
  operand = value(operand);
  if (!operand->type.is_integer() || !operand->constant) fail("this must be an integer constant");
  return static_cast<SignedBits>(operand->constant->lanes[0]);
}

}  // namespace stoker::language::c
