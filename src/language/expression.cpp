#include "language/expression.hpp"

#include <charconv>
#include <compare>
#include <limits>
#include <map>

#include "base/text.hpp"
#include "language/c/literal.hpp"

namespace stoker::language {
namespace {

constexpr int kMaxDepth = 512;

struct Value {
  std::uint64_t bits = 0;
  bool is_unsigned = false;
  bool defined = true;  ///< false after a division by zero, which `&&`, `||` and `?:` may discard

  [[nodiscard]] std::int64_t as_signed() const { return static_cast<std::int64_t>(bits); }
};

struct Malformed {};

Value truth(bool value, bool defined) { return {value ? 1U : 0U, false, defined}; }

Value parse_integer(std::string_view text) {
  const std::size_t digits = text.find_last_not_of("uUlL") + 1;
  Value value{.is_unsigned = text.find_first_of("uU", digits) != std::string_view::npos};
  text = text.substr(0, digits);
  int base = text.starts_with('0') ? 8 : 10;
  if (one_of(text.substr(0, 2), {"0x", "0X", "0b", "0B"})) {
    base = one_of(text.substr(0, 2), {"0x", "0X"}) ? 16 : 2;
    text.remove_prefix(2);
  }
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value.bits, base);
  if (error != std::errc{} || end != text.end()) throw Malformed{};
  value.is_unsigned |= value.as_signed() < 0;
  return value;
}

Value divide(bool remainder, Value left, Value right, Value result) {
  if (right.bits == 0) {
    result.defined = false;
  } else if (result.is_unsigned) {
    result.bits = remainder ? left.bits % right.bits : left.bits / right.bits;
  } else if (right.as_signed() == -1) {
    result.bits = remainder ? 0 : -left.bits;
  } else {
    result.bits = static_cast<std::uint64_t>(remainder ? left.as_signed() % right.as_signed()
                                                       : left.as_signed() / right.as_signed());
  }
  return result;
}

Value combine(std::string_view operation, Value left, Value right) {
  const bool defined = left.defined && right.defined;
  const bool is_unsigned = left.is_unsigned || right.is_unsigned;
  const auto number = [&](std::uint64_t bits) { return Value{bits, is_unsigned, defined}; };
  if (operation == "&&")
    return left.bits == 0 ? truth(false, left.defined) : truth(right.bits != 0, defined);
  if (operation == "||")
    return left.bits != 0 ? truth(true, left.defined) : truth(right.bits != 0, defined);
  if (operation == "+") return number(left.bits + right.bits);
  if (operation == "-") return number(left.bits - right.bits);
  if (operation == "*") return number(left.bits * right.bits);
  if (operation == "&") return number(left.bits & right.bits);
  if (operation == "|") return number(left.bits | right.bits);
  if (operation == "^") return number(left.bits ^ right.bits);
  if (operation == "/" || operation == "%") return divide(operation == "%", left, right, number(0));
  const std::uint64_t shift = right.bits % 64;
  if (operation == "<<") return {left.bits << shift, left.is_unsigned, defined};
  if (operation == ">>") {
    const auto extended = static_cast<std::uint64_t>(left.as_signed() >> shift);
    return {left.is_unsigned ? left.bits >> shift : extended, left.is_unsigned, defined};
  }
  const auto order =
      is_unsigned ? left.bits <=> right.bits : left.as_signed() <=> right.as_signed();
  if (std::is_eq(order)) return truth(one_of(operation, {"==", "<=", ">="}), defined);
  return truth(operation == "!=" || operation[0] == (std::is_lt(order) ? '<' : '>'), defined);
}

class Parser {
 public:
  explicit Parser(std::span<const Token> tokens) : rest_(tokens) {}

  Value whole() {
    const Value value = conditional(0);
    if (!rest_.empty()) throw Malformed{};
    return value;
  }

 private:
  const Token& take() {
    if (rest_.empty()) throw Malformed{};
    const Token& token = rest_.front();
    rest_ = rest_.subspan(1);
    return token;
  }

  [[nodiscard]] int next_precedence() const {
    return rest_.empty() ? 0 : binary_precedence(rest_.front().text);
  }

  Value conditional(int depth) {
    const Value condition = binary(1, depth);
    if (rest_.empty() || rest_.front() != "?") return condition;
    take();
    const Value yes = conditional(depth + 1);
    if (take() != ":") throw Malformed{};
    const Value no = conditional(depth + 1);
    const Value& chosen = condition.bits != 0 ? yes : no;
    return {chosen.bits, yes.is_unsigned || no.is_unsigned, condition.defined && chosen.defined};
  }

  Value binary(int lowest, int depth) {
    Value left = unary(depth);
    for (int level = next_precedence(); level >= lowest; level = next_precedence()) {
      const Token& operation = take();
      left = combine(operation.text, left, binary(level + 1, depth));
    }
    return left;
  }

  Value unary(int depth) {
    const Token& token = take();
    if (depth > kMaxDepth) exceed(token.where, "this expression nests more than 512 deep");
    if (token.kind == TokenKind::number) return parse_integer(token.text);
    if (token.kind == TokenKind::literal && !c::is_string(token))
      return {static_cast<std::uint64_t>(c::read_number(token).value)};
    if (token == "(") {
      const Value inner = conditional(depth + 1);
      if (take() != ")") throw Malformed{};
      return inner;
    }
    if (!one_of(token.text, {"+", "-", "~", "!"})) throw Malformed{};
    Value operand = unary(depth + 1);
    if (token == "!") return truth(operand.bits == 0, operand.defined);
    if (token == "-") operand.bits = -operand.bits;
    if (token == "~") operand.bits = ~operand.bits;
    return operand;
  }

  std::span<const Token> rest_;
};

}  // namespace

int binary_precedence(std::string_view operation) {
  static const auto* const levels = new std::map<std::string_view, int>{
      {"||", 1}, {"&&", 2}, {"|", 3}, {"^", 4},  {"&", 5},  {"==", 6},
      {"!=", 6}, {"<", 7},  {">", 7}, {"<=", 7}, {">=", 7}, {"<<", 8},
      {">>", 8}, {"+", 9},  {"-", 9}, {"*", 10}, {"/", 10}, {"%", 10}};
  const auto level = levels->find(operation);
  return level == levels->end() ? 0 : level->second;
}

std::optional<std::int64_t> evaluate(std::span<const Token> tokens) {
  try {
    const Value value = Parser(tokens).whole();
    return value.defined ? std::optional(value.as_signed()) : std::nullopt;
  } catch (const Malformed&) {
    return std::nullopt;
  }
}

}  // namespace stoker::language
