#include "tune/formula.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "language/expression.hpp"

namespace stoker::tune {
namespace {

using language::Token;
using language::TokenKind;

constexpr std::size_t kMostCharacters = 16384;

/// C reads `1 < X < 9` as a truth value compared with 9, which nobody means.
bool chains_comparisons(const language::Tokens& tokens) {
  std::vector<int> comparisons{0};
  for (const Token& token : tokens) {
    if (token == "(") comparisons.push_back(0);
    if (token == ")" && comparisons.size() > 1) comparisons.pop_back();
    if (one_of(token.text, {"&&", "||", "?", ":"})) comparisons.back() = 0;
    if (one_of(token.text, {"<", "<=", ">", ">=", "==", "!="}) && ++comparisons.back() > 1)
      return true;
  }
  return false;
}

/// Python's `not` covers a whole comparison, so it becomes `!(...)` up to the next `and` or `or`.
language::Tokens without_words(const language::Tokens& tokens, const language::Location& where) {
  language::Tokens result;
  std::vector<int> open{0};
  const auto add = [&](const char* text) { result.push_back({text, where}); };
  const auto close = [&] {
    for (; open.back() > 0; --open.back()) add(")");
  };
  for (const Token& token : tokens) {
    if (one_of(token.text, {"and", "or", "&&", "||", ")"})) close();
    if (token == ")" && open.size() > 1) open.pop_back();
    if (token == "(") open.push_back(0);
    if (token == "not") {
      add("!");
      add("(");
      ++open.back();
    } else if (token == "and" || token == "or") {
      add(token == "and" ? "&&" : "||");
    } else {
      result.push_back(token);
    }
  }
  close();
  return result;
}

}  // namespace

Formula::Formula(const std::string& text, const std::vector<Knob>& knobs) {
  const auto refusal = [&](const std::string& reason) {
    return InvalidArgument(fmt::format("cannot use '{}': {}", text, reason));
  };
  if (text.size() > kMostCharacters) {
    throw InvalidArgument(fmt::format("cannot use '{}...': an expression may have {} characters",
                                      text.substr(0, 40), kMostCharacters));
  }
  if (text.find("//") != std::string::npos) throw refusal("write / to divide whole numbers");
  try {
    const language::Location where = language::start_of("the expression");
    for (const Token& token : without_words(language::lex(text, where), where)) {
      if (!token.is_identifier()) {
        tokens_.push_back(token);
        continue;
      }
      const auto knob = std::ranges::find(knobs, token.text, &Knob::name);
      if (knob == knobs.end()) throw refusal(token.text + " is not one of the parameters");
      Slot& slot = slots_.emplace_back(
          Slot{tokens_.size() + 1, static_cast<std::size_t>(knob - knobs.begin()), {}});
      for (const std::string& value : knob->values) {
        const auto number = parse_number<std::int64_t>(value);
        if (!number) throw refusal(fmt::format("{}={} is not a whole number", knob->name, value));
        slot.values.push_back(*number);
      }
      // There is room for a sign, so that a value never changes the number of tokens. Without the
      // parentheses, `2 X` would be read as a sum.
      tokens_.insert(tokens_.end(), {Token{"(", where}, Token{"+", where},
                                     Token{"1", where, TokenKind::number}, Token{")", where}});
    }
    language::Tokens undivided = tokens_;
    for (Token& token : undivided) {
      if (token == "/" || token == "%") token.text = "*";
    }
    if (!language::evaluate(undivided)) throw refusal("it is not an integer expression in C");
  } catch (const BuildError& error) {
    throw refusal(error.what());
  }
  if (chains_comparisons(tokens_)) throw refusal("join its comparisons with &&");
}

std::optional<std::int64_t> Formula::at(const Point& point) {
  for (const Slot& slot : slots_) {
    const std::int64_t value = slot.values[point[slot.knob]];
    tokens_[slot.token].text = value < 0 ? "-" : "+";
    tokens_[slot.token + 1].text = std::to_string(value).substr(value < 0 ? 1 : 0);
  }
  return language::evaluate(tokens_);
}

std::vector<std::size_t> Formula::knobs() const {
  std::vector<std::size_t> named;
  for (const Slot& slot : slots_) {
    if (std::ranges::find(named, slot.knob) == named.end()) named.push_back(slot.knob);
  }
  return named;
}

}  // namespace stoker::tune
