#include "language/c/constant.hpp"

#include <bit>
#include <cmath>

namespace stoker::language::c {
namespace {

template <class Number>
std::optional<Bits> fold_comparison(std::string_view operation, Number left, Number right) {
  if (operation == "==") return left == right;
  if (operation == "!=") return left != right;
  if (operation == "<") return left < right;
  if (operation == ">") return left > right;
  if (operation == "<=") return left <= right;
  if (operation == ">=") return left >= right;
  if (operation == "&&") return left != 0 && right != 0;
  if (operation == "||") return left != 0 || right != 0;
  return std::nullopt;
}

template <class Real>
std::optional<Bits> fold_real(std::string_view operation, Real left, Real right) {
  if (operation == "+") return bits_of_real(left + right);
  if (operation == "-") return bits_of_real(left - right);
  if (operation == "*") return bits_of_real(left * right);
  if (operation == "/") return bits_of_real(left / right);
  return fold_comparison(operation, left, right);
}

std::optional<Bits> fold_integer(std::string_view operation, bool has_sign, Bits left, Bits right) {
  const auto signed_left = static_cast<SignedBits>(left);
  const auto signed_right = static_cast<SignedBits>(right);
  if (operation == "+") return left + right;
  if (operation == "-") return left - right;
  if (operation == "*") return left * right;
  if (operation == "&") return left & right;
  if (operation == "|") return left | right;
  if (operation == "^") return left ^ right;
  if (operation == "<<") return left << right;
  if (operation == ">>") return has_sign ? static_cast<Bits>(signed_left >> right) : left >> right;
  if (right == 0) return std::nullopt;
  const bool divides = operation == "/";
  if (!has_sign) return divides ? left / right : left % right;
  // The least number divided by -1 would trap on the host.
  if (signed_right == -1) return divides ? -left : 0;
  return divides ? signed_left / signed_right : signed_left % signed_right;
}

template <class Number>
Bits rounded_to(Scalar real, Number value) {
  if (real == Scalar::f32) return bits_of_real(static_cast<float>(value));
  return bits_of_real(static_cast<double>(value));
}

}  // namespace

Bits bits_of_real(double value) { return std::bit_cast<std::uint64_t>(value); }
double real_of_bits(Bits bits) { return std::bit_cast<double>(static_cast<std::uint64_t>(bits)); }

Bits wrapped(Bits value, Scalar scalar) {
  const std::size_t unused = 8 * (sizeof(Bits) - bytes_of(scalar));
  value <<= unused;
  return is_signed(scalar) ? static_cast<Bits>(static_cast<SignedBits>(value) >> unused)
                           : value >> unused;
}

bool is_zero(Bits value, Scalar scalar) {
  return is_real(scalar) ? real_of_bits(value) == 0 : value == 0;
}

std::optional<Bits> fold_conversion(Bits value, Scalar from, Scalar to) {
  if (to == Scalar::boolean) return !is_zero(value, from);
  if (!is_real(from) && !is_real(to)) return wrapped(value, to);
  if (!is_real(from))
    return is_signed(from) ? rounded_to(to, static_cast<SignedBits>(value)) : rounded_to(to, value);
  if (is_real(to)) return rounded_to(to, real_of_bits(value));
  const double whole = std::trunc(real_of_bits(value));
  if (!(std::abs(whole) < 0x1p126)) return std::nullopt;
  const auto exact = static_cast<Bits>(static_cast<SignedBits>(whole));
  return wrapped(exact, to) == exact ? std::optional(exact) : std::nullopt;
}

std::optional<Bits> fold_binary(std::string_view operation, Scalar scalar, Bits left, Bits right) {
  if (scalar == Scalar::f64) return fold_real(operation, real_of_bits(left), real_of_bits(right));
  if (scalar == Scalar::f32) {
    return fold_real(operation, static_cast<float>(real_of_bits(left)),
                     static_cast<float>(real_of_bits(right)));
  }
  const auto truth = is_signed(scalar) ? fold_comparison(operation, static_cast<SignedBits>(left),
                                                         static_cast<SignedBits>(right))
                                       : fold_comparison(operation, left, right);
  if (truth) return truth;
  const auto result = fold_integer(operation, is_signed(scalar), left, right);
  return result ? std::optional(wrapped(*result, scalar)) : std::nullopt;
}

Bits fold_unary(std::string_view operation, Scalar scalar, Bits value) {
  if (is_real(scalar)) return bits_of_real(-real_of_bits(value));
  return wrapped(operation == "-" ? -value : ~value, scalar);
}

std::string memory_of(Bits value, Scalar scalar) {
  if (scalar == Scalar::f32)
    value = std::bit_cast<std::uint32_t>(static_cast<float>(real_of_bits(value)));
  std::string bytes;
  for (; bytes.size() < bytes_of(scalar); value >>= 8U) bytes += static_cast<char>(value);
  return bytes;
}

}  // namespace stoker::language::c
