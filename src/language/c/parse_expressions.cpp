// The Parser's expressions.

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"
#include "language/c/images.hpp"
#include "language/c/literal.hpp"
#include "language/c/parser.hpp"
#include "language/expression.hpp"

namespace stoker::language::c {
namespace {

/// The constants that OpenCL C gives a name, and that are not plain macros.
std::optional<NumberLiteral> predefined_value(std::string_view name) {
  if (one_of(name, {"true", "false"})) return {{Scalar::boolean, name == "true"}};
  if (one_of(name, {"INFINITY", "HUGE_VALF"})) return {{Scalar::f32, bits_of_real(HUGE_VAL)}};
  if (name == "HUGE_VAL") return {{Scalar::f64, bits_of_real(HUGE_VAL)}};
  // As a float it is 0x7fffffff, as in Clang.
  if (name == "NAN") return {{Scalar::f32, 0x7FFFFFFFE0000000U}};
  if (name == "FP_ILOGB0") return {{Scalar::i32, wrapped(INT32_MIN, Scalar::i32)}};
  if (name == "FP_ILOGBNAN") return {{Scalar::i32, INT32_MAX}};
  if (name == "CLK_LOCAL_MEM_FENCE") return {{Scalar::i32, 1}};
  if (name == "CLK_GLOBAL_MEM_FENCE") return {{Scalar::i32, 2}};
  return std::nullopt;
}

}  // namespace

Operand Parser::expression() {
  std::vector<Operand> steps{assignment()};
  while (cursor_.accept(",")) steps.push_back(assignment());
  return steps.size() == 1 ? steps[0] : builder_.sequence(std::move(steps));
}

Operand Parser::assignment() {
  const Operand left = conditional();
  if (cursor_.accept("=")) return builder_.assign(left, assignment());
  if (!cursor_.at({"+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="})) return left;
  std::string_view operation = cursor_.take().text;
  operation.remove_suffix(1);
  return builder_.update(operation, left, assignment());
}

Operand Parser::conditional() {
  Operand test = binary(1);
  if (!cursor_.accept("?")) return test;
  // GNU's `a ?: b` evaluates `a` once.
  std::vector<Operand> steps;
  if (cursor_.at({":"})) test = builder_.saved(test, steps);
  const Operand yes = cursor_.at({":"}) ? test : expression();
  cursor_.expect(":");
  steps.push_back(builder_.conditional(test, yes, conditional()));
  return builder_.sequence(std::move(steps));
}

Operand Parser::binary(int lowest_precedence) {
  Operand left = unary();
  for (int level = 0; (level = binary_precedence(cursor_.peek().text)) >= lowest_precedence;) {
    const Token& operation = cursor_.take();
    left = builder_.binary(operation.text, left, binary(level + 1));
  }
  return left;
}

Operand Parser::unary() {
  while (cursor_.accept("__extension__")) {
  }
  if (cursor_.at({"("}) && starts_type(1)) return cast_or_literal();
  if (cursor_.at({"sizeof", "vec_step", "_Alignof", "__alignof", "__alignof__"}))
    return measure(cursor_.take().text);
  if (!cursor_.at({"+", "-", "~", "!", "*", "&", "++", "--"})) return postfix(primary());
  const std::string_view operation = cursor_.take().text;
  const Operand operand = unary();
  if (operation == "*") return builder_.dereference(operand);
  if (operation == "&") return builder_.address(operand);
  if (operation.size() == 1) return builder_.unary(operation, operand);
  return builder_.update(operation.substr(1), operand, builder_.integer(1));
}

Operand Parser::cast_or_literal() {
  cursor_.expect("(");
  const Type type = type_name();
  cursor_.expect(")");
  if (cursor_.at({"{"})) return postfix(compound_literal(type));
  if (type.is_vector() && cursor_.at({"("}) && !starts_type(1) && cursor_.peek(1) != "{")
    return postfix(builder_.vector(type, arguments()));
  return builder_.cast(unary(), type);
}

/// `sizeof` and its kind, after the keyword.
Operand Parser::measure(const std::string& keyword) {
  const bool is_type = cursor_.at({"("}) && starts_type(1) &&
                       cursor_.syntax()[cursor_.syntax().next(cursor_.position())] != "{";
  if (is_type) cursor_.take();
  const Type type = is_type ? type_name() : unary()->type;
  if (is_type) cursor_.expect(")");
  if (keyword == "vec_step") {
    if (!type.is_number()) fail("vec_step needs a scalar or a vector");
    return builder_.integer(type.lanes == 3 ? 4 : type.lanes);
  }
  if (type.is_void()) return builder_.integer(1, Scalar::u64);
  if (!is_complete(type)) fail(fmt::format("the size of {} is not known", describe(type)));
  return builder_.integer(keyword == "sizeof" ? bytes_of(type) : alignment_of(type), Scalar::u64);
}

Operand Parser::postfix(Operand operand) {
  while (cursor_.at({"[", ".", "->", "++", "--"})) {
    const Token& operation = cursor_.take();
    if (operation == "[") {
      operand = builder_.index(operand, expression());
      cursor_.expect("]");
    } else if (operation == "." || operation == "->") {
      if (operation == "->") operand = builder_.dereference(operand);
      operand = builder_.member(operand, cursor_.take_identifier().text);
    } else {
      operand = builder_.update(operation.text.substr(1), operand, builder_.integer(1), true);
    }
  }
  return operand;
}

Operand Parser::primary() {
  const Token& token = cursor_.peek();
  if (is_string(token)) return string_constant(strings());
  if (token.kind == TokenKind::number || token.kind == TokenKind::literal) {
    const NumberLiteral literal = read_number(cursor_.take());
    if (literal.scalar == Scalar::f16) builder_.unsupported(token.text + " needs cl_khr_fp16");
    return builder_.constant(number(literal.scalar), {{literal.value}});
  }
  if (token.is_identifier()) return named_value(cursor_.take());
  if (!cursor_.accept("(")) cursor_.expected("an expression");
  // The name of a function may stand in brackets, which keep a macro of that name away.
  if (cursor_.peek().is_identifier() && cursor_.peek(1) == ")" && cursor_.peek(2) == "(") {
    const Token& name = cursor_.take();
    cursor_.take();
    return call(name);
  }
  const Operand inner = cursor_.at({"{"}) ? statement_expression() : expression();
  cursor_.expect(")");
  return inner;
}

Operand Parser::named_value(const Token& name) {
  const Symbol* symbol = find(name.text);
  if (auto* const* variable = std::get_if<Variable*>(symbol)) return builder_.variable(**variable);
  if (const auto* enumerator = std::get_if<Operand>(symbol)) return *enumerator;
  if (named_type(name)) fail(fmt::format("{} is a type, not a value", name.text));
  if (cursor_.at({"("})) return call(name);
  if (symbol != nullptr) fail("OpenCL C has no pointers to functions");
  if (const auto known = predefined_value(name.text))
    return builder_.constant(number(known->scalar), {{known->value}});
  if (one_of(name.text, {"__func__", "__FUNCTION__"}) && function_ != nullptr)
    return string_constant(function_->name);
  if (const auto known = image_constant(name.text)) return builder_.integer(*known);
  if (name.text.starts_with("CLK_"))
    builder_.unsupported(name.text + " is not part of OpenCL C 1.2");
  fail(fmt::format("{} is not declared", name.text));
}

/// One or more string literals, joined.
std::string Parser::strings() {
  if (!is_string(cursor_.peek())) cursor_.expected("a string");
  std::string bytes;
  while (is_string(cursor_.peek())) bytes += read_string(cursor_.take());
  return bytes;
}

/// A list in round brackets, as values.
std::vector<Operand> Parser::arguments() {
  std::vector<Operand> values;
  cursor_.expect("(");
  if (cursor_.accept(")")) return values;
  do {
    values.push_back(builder_.value(assignment()));
  } while (cursor_.accept(","));
  cursor_.expect(")");
  return values;
}

SignedBits Parser::integer_constant() { return builder_.integer_constant(conditional()); }

}  // namespace stoker::language::c
