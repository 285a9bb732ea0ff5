#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "stoker/error.hpp"
#include "stoker/source.hpp"

namespace stoker::language {

/// Source past one of the front end's limits. It is refused, and never reaches a driver.
class LimitError : public BuildError {
 public:
  using BuildError::BuildError;
};

struct Location {
  const std::string* file = nullptr;  ///< interned, so it lives as long as the process
  std::uint32_t line = 0;

  /// As in `blur.cl:12`.
  [[nodiscard]] std::string text() const;
};

Location start_of(std::string_view file);

[[noreturn]] void fail(const Location& where, std::string_view message);
[[noreturn]] void exceed(const Location& where, std::string_view message);

enum class TokenKind : std::uint8_t { identifier, number, literal, punctuation, pragma };

struct Token {
  std::string text;  ///< for a pragma, all that follows `#pragma`
  Location where;
  TokenKind kind = TokenKind::punctuation;
  bool starts_line = false;
  bool follows_space = false;
  bool never_expand = false;  ///< named its own macro during that macro's expansion

  [[nodiscard]] bool is_identifier() const { return kind == TokenKind::identifier; }
  bool operator==(std::string_view spelling) const {
    return text == spelling && kind != TokenKind::pragma;
  }
};

using Tokens = std::vector<Token>;

/// Splits text into preprocessing tokens. Drops a byte-order mark, comments and line splices,
/// and gives digraphs and trigraphs their usual spellings.
Tokens lex(std::string_view text, Location start, Language language = Language::portable);

/// The tokens on one line, spaced as they were written.
std::string spell(Tokens::const_iterator first, Tokens::const_iterator last);

/// `text` as a C string literal.
std::string quote(std::string_view text);

}  // namespace stoker::language
