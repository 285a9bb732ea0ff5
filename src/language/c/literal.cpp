#include "language/c/literal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <clocale>
#include <cstdlib>

#include "base/text.hpp"

namespace stoker::language::c {
namespace {

[[noreturn]] void reject(const Token& token) {
  fail(token.where, fmt::format("{} is not a valid constant", token.text));
}

/// Takes up to `most` digits off the front of `text`.
std::optional<std::uint32_t> take_digits(std::string_view& text, int base, std::size_t most) {
  std::uint32_t value = 0;
  const char* last = text.data() + std::min(most, text.size());
  const auto [end, error] = std::from_chars(text.data(), last, value, base);
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return error == std::errc{} ? std::optional(value) : std::nullopt;
}

void append_utf8(std::string& bytes, std::uint32_t code) {
  const unsigned trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  const unsigned lead = trailing == 0 ? 0 : 0xFF80U >> trailing;
  bytes += static_cast<char>(lead | code >> (6 * trailing));
  for (unsigned left = trailing; left-- > 0;)
    bytes += static_cast<char>(0x80U | (code >> (6 * left) & 0x3FU));
}

/// The bytes between a literal's quotes.
std::string unescaped(const Token& token, std::string_view text) {
  constexpr std::string_view kLetters = "abefnrtv";
  constexpr std::string_view kControls = "\a\b\x1B\f\n\r\t\v";
  if (text.size() < 2) fail(token.where, "this quote is never closed");
  text = text.substr(1, text.size() - 2);
  std::string bytes;
  while (!text.empty()) {
    const bool is_escape = text.size() > 1 && text[0] == '\\';
    if (is_escape) text.remove_prefix(1);
    const char letter = text[0];
    const bool is_octal = letter >= '0' && letter <= '7';
    if (!is_escape || !is_octal) text.remove_prefix(1);
    if (is_escape && (is_octal || letter == 'x')) {
      const auto code = is_octal ? take_digits(text, 8, 3) : take_digits(text, 16, text.size());
      if (!code || *code > 0xFF) reject(token);
      bytes += static_cast<char>(*code);
    } else if (is_escape && (letter == 'u' || letter == 'U')) {
      const auto code = take_digits(text, 16, letter == 'u' ? 4 : 8);
      if (!code || *code > 0x10FFFF) reject(token);
      append_utf8(bytes, *code);
    } else {
      const std::size_t control = is_escape ? kLetters.find(letter) : std::string_view::npos;
      bytes += control == std::string_view::npos ? letter : kControls[control];
    }
  }
  return bytes;
}

NumberLiteral read_character(const Token& token) {
  const bool is_wide = token.text[0] == 'L';
  const std::string bytes = unescaped(token, std::string_view(token.text).substr(is_wide ? 1 : 0));
  if (bytes.empty() || (is_wide && bytes.size() > 1)) reject(token);
  Bits value = 0;
  for (const char byte : bytes) value = value << 8U | static_cast<unsigned char>(byte);
  return {Scalar::i32, wrapped(value, bytes.size() == 1 && !is_wide ? Scalar::i8 : Scalar::i32)};
}

NumberLiteral read_real(const Token& token, const std::string& text) {
  // The program's own locale may have a decimal comma.
  static const locale_t plain = ::newlocale(LC_ALL_MASK, "C", nullptr);
  char* end = nullptr;
  const double value = ::strtod_l(text.c_str(), &end, plain);
  const std::string_view suffix = end;
  if (suffix.empty()) return {Scalar::f64, bits_of_real(value)};
  if (suffix == "h") return {Scalar::f16, bits_of_real(value)};
  if (suffix != "f") reject(token);
  return {Scalar::f32, bits_of_real(::strtof_l(text.c_str(), nullptr, plain))};
}

NumberLiteral read_integer(const Token& token, std::string_view text) {
  int base = text.starts_with('0') ? 8 : 10;
  if (one_of(text.substr(0, 2), {"0x", "0b"})) {
    base = text[1] == 'x' ? 16 : 2;
    text.remove_prefix(2);
  }
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  const std::string_view suffix(end, text.end());
  if (error != std::errc{} || !one_of(suffix, {"", "u", "l", "ul", "lu", "ll", "ull", "llu"}))
    reject(token);
  const bool is_unsigned = suffix.find('u') != std::string_view::npos;
  // The first type that holds it. A decimal number is unsigned only if no long holds it.
  for (std::size_t bytes = std::size_t{4} << std::ranges::count(suffix, 'l');; bytes *= 2) {
    for (const bool has_sign : {true, false}) {
      const bool is_allowed = has_sign ? !is_unsigned : is_unsigned || base != 10 || bytes == 8;
      const Scalar scalar = integer_of(bytes, has_sign);
      if (is_allowed && wrapped(value, scalar) == value) return {scalar, value};
    }
  }
}

}  // namespace

NumberLiteral read_number(const Token& token) {
  if (token.kind == TokenKind::literal) return read_character(token);
  std::string text = token.text;
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  const bool is_floating = text.find_first_of(text.starts_with("0x") ? "p" : ".e") != text.npos;
  return is_floating ? read_real(token, text) : read_integer(token, text);
}

bool is_string(const Token& token) {
  return token.kind == TokenKind::literal && token.text.ends_with('"');
}

std::string read_string(const Token& token) {
  if (token.text[0] != '"') fail(token.where, "OpenCL C has no wide strings");
  return unescaped(token, token.text);
}

}  // namespace stoker::language::c
