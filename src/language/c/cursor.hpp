#pragma once

#include <string_view>

#include "language/syntax.hpp"

namespace stoker::language::c {

/// The parser's place in the tokens.
class Cursor {
 public:
  /// `start` stands in for the place of the tokens if there are none.
  Cursor(const Syntax& syntax, const Location& start) : syntax_(&syntax), start_(start) {}

  [[nodiscard]] const Syntax& syntax() const { return *syntax_; }
  [[nodiscard]] std::size_t position() const { return position_; }
  void move_to(std::size_t position) { position_ = std::min(position, syntax_->size()); }
  [[nodiscard]] bool at_end() const { return position_ == syntax_->size(); }

  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const {
    return (*syntax_)[position_ + ahead];
  }
  [[nodiscard]] bool at(std::initializer_list<std::string_view> spellings) const {
    return syntax_->is(position_, spellings);
  }
  /// The place of the token that was taken last, which is what an error is most likely about.
  [[nodiscard]] const Location& where() const {
    return syntax_->size() == 0 ? start_ : (*syntax_)[position_ == 0 ? 0 : position_ - 1].where;
  }

  const Token& take() {
    if (at_end()) fail(where(), "the source ends too early");
    return (*syntax_)[position_++];
  }
  /// Passes a token, or a whole pair of brackets.
  void skip() { move_to(syntax_->next(position_)); }
  bool accept(std::string_view spelling) {
    const bool found = peek() == spelling;
    if (found) ++position_;
    return found;
  }
  void expect(std::string_view spelling) {
    if (!accept(spelling)) expected("'" + std::string(spelling) + "'");
  }
  const Token& take_identifier() {
    if (!peek().is_identifier()) expected("a name");
    return take();
  }
  [[noreturn]] void expected(const std::string& what) const {
    if (at_end()) fail(where(), "expected " + what + " at the end");
    fail(peek().where, "expected " + what + " before '" + peek().text + "'");
  }

 private:
  const Syntax* syntax_;
  Location start_;
  std::size_t position_ = 0;
};

}  // namespace stoker::language::c
