#include "language/nesting.hpp"

#include <set>

#include "language/c/type.hpp"
#include "language/expression.hpp"

namespace stoker::language {
namespace {

// Clang 15 overflows a stack of 8 MiB at about 2,000 unary operators and 20,000 binary ones.
constexpr std::size_t kNestingBudget = 8192;
constexpr std::size_t kLevelCost = 8;

/// An estimate from the tokens alone, since source for a driver is never fully parsed.
class NestingCheck {
 public:
  explicit NestingCheck(const Syntax& syntax) : syntax_(syntax) {
    for (std::size_t at = 0; at < syntax.size(); ++at) {
      if (syntax[at] != "typedef") continue;
      for (; at < syntax.size() && syntax[at] != ";"; at = syntax.next(at))
        typedef_words_.insert(syntax[at].text);
    }
  }

  /// `outer` is the cost of all that is open around the extent.
  void check(Extent within, std::size_t outer, bool is_list) const {
    // What is open at this level: statements, the operators between operands, and this operand's.
    std::size_t statements = 0;
    std::size_t operators = 0;
    std::size_t operand = 0;
    for (std::size_t at = within.first; at < within.last; at = syntax_.next(at)) {
      const Token& token = syntax_[at];
      if (syntax_.is(at, {"if", "for", "while", "do", "switch"}) || is_label(at)) {
        statements += kLevelCost;
      } else if (token == ",") {
        if (!is_list) statements += 1;
        operators = operand = 0;
      } else if (token == "case" || is_binary(at)) {
        operators += 1;
        operand = 0;
      } else if (is_assignment(token) || token == "?") {
        // A comma may stand inside `?:`, so it does not end one.
        (token == "?" && !is_list ? statements : operators) += kLevelCost;
        operand = 0;
      } else if ((token.kind == TokenKind::punctuation && !syntax_.is(at, {":", ";"})) ||
                 syntax_.is(at, {"sizeof", "vec_step", "_Alignof", "__alignof", "__alignof__"})) {
        operand += kLevelCost;
      }
      const std::size_t cost = outer + statements + operators + operand;
      if (cost > kNestingBudget) {
        exceed(token.where,
               "this nests more than 1,024 deep, or has over 8,192 operators in a row");
      }
      if (syntax_.partner(at) > at) {
        const Extent inside = syntax_.inside(at);
        check(inside, cost, token == "{" && syntax_.find(inside, {";"}) == inside.last);
      }
      if (ends_statement(at)) {
        operators = operand = 0;
        if (syntax_[syntax_.next(at)] != "else") statements = 0;
      }
    }
  }

 private:
  static bool is_assignment(const Token& token) {
    return token.kind == TokenKind::punctuation && token.text.ends_with('=');
  }

  [[nodiscard]] bool is_label(std::size_t at) const {
    return syntax_[at] == ":" && syntax_[at - 1].is_identifier() &&
           syntax_.is(at - 2, {";", "{", "}", ":"});
  }

  [[nodiscard]] bool ends_statement(std::size_t at) const {
    const Token& next = syntax_[syntax_.next(at)];
    return syntax_[at] == ";" ||
           (syntax_[at] == "{" && (next.kind != TokenKind::punctuation || next == "{"));
  }

  [[nodiscard]] bool is_binary(std::size_t at) const {
    if (binary_precedence(syntax_[at].text) == 0) return false;
    const Token& before = syntax_[at - 1];
    if (before.kind != TokenKind::punctuation) return !is_keyword(at - 1);
    if (before != ")") return before == "]";
    // After a cast, an operator is unary.
    const Token& last = syntax_[at - 2];
    return !(last == "*" || is_keyword(at - 2) || c::predefined_type(last.text) ||
             (last.is_identifier() && typedef_words_.contains(last.text)));
  }

  [[nodiscard]] bool is_keyword(std::size_t at) const {
    return syntax_.is(at, {"sizeof", "const", "volatile", "signed", "unsigned", "restrict"});
  }

  const Syntax& syntax_;
  std::set<std::string> typedef_words_;
};

}  // namespace

void check_nesting(const Syntax& syntax) {
  NestingCheck(syntax).check({0, syntax.size()}, 0, false);
}

}  // namespace stoker::language
