#pragma once

#include <cstddef>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "language/token.hpp"

namespace stoker::language {

/// The tokens [first, last).
struct Extent {
  std::size_t first = 0;
  std::size_t last = 0;
};

/// Preprocessed tokens with their brackets matched, and the edits that one pass makes to them.
/// Edits do not show until `edited`, so positions stay put during a pass.
class Syntax {
 public:
  explicit Syntax(Tokens tokens);

  [[nodiscard]] std::size_t size() const { return tokens_.size(); }
  /// Past either end, an empty token.
  const Token& operator[](std::size_t at) const { return at < size() ? tokens_[at] : nothing_; }
  [[nodiscard]] bool is(std::size_t at, std::initializer_list<std::string_view> spellings) const;
  /// The other bracket of a pair; for any other token, the token itself.
  [[nodiscard]] std::size_t partner(std::size_t at) const {
    return at < size() ? partners_[at] : at;
  }
  /// The position after this token or, if it opens a bracket, after its partner.
  [[nodiscard]] std::size_t next(std::size_t at) const { return std::max(at, partner(at)) + 1; }
  /// The first of `spellings` outside nested brackets, or else `within.last`.
  [[nodiscard]] std::size_t find(Extent within,
                                 std::initializer_list<std::string_view> spellings) const;
  /// Whether one of `spellings` stands at any depth.
  [[nodiscard]] bool mentions(Extent within,
                              std::initializer_list<std::string_view> spellings) const;
  [[nodiscard]] Extent inside(std::size_t open) const { return {open + 1, partner(open)}; }
  /// The parts between the separators that are outside nested brackets. None for an empty extent.
  [[nodiscard]] std::vector<Extent> split(Extent within, std::string_view separator = ",") const;
  [[nodiscard]] std::span<const Token> tokens(Extent extent) const;
  [[nodiscard]] std::string spell(Extent extent) const;
  [[nodiscard]] bool is_call(std::size_t at) const;

  /// Of several insertions at one token, the earliest is the outermost.
  void insert_before(std::size_t at, std::string_view text);
  void insert_after(std::size_t at, std::string_view text);
  void replace(std::size_t at, std::string text);
  void erase(Extent extent);
  [[nodiscard]] Syntax edited() &&;

 private:
  struct Edit {
    std::string before;
    std::optional<std::string> replacement;
    std::string after;
  };

  Tokens tokens_;
  std::vector<std::size_t> partners_;
  std::map<std::size_t, Edit> edits_;
  Token nothing_;
};

/// Source text whose `#line` directives lead a compiler's messages to the user's lines. `rename`
/// maps identifiers to the spelling that they take there.
std::string print(const Syntax& syntax, const std::map<std::string, std::string>& rename);

}  // namespace stoker::language
