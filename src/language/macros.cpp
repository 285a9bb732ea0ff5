#include "language/macros.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.hpp"

namespace stoker::language {
namespace {

constexpr int kMaxArgumentDepth = 200;
constexpr std::size_t kMaxTokens = 8'000'000;

Token make_token(TokenKind kind, std::string text, const Token& in_place_of) {
  return {.text = std::move(text),
          .where = in_place_of.where,
          .kind = kind,
          .follows_space = in_place_of.follows_space};
}

Token paste(const Token& left, const Token& right, const Location& where) {
  Tokens joined = lex(left.text + right.text, where);
  if (joined.size() != 1) {
    fail(where, fmt::format("pasting '{}' and '{}' does not give a token", left.text, right.text));
  }
  return make_token(joined[0].kind, std::move(joined[0].text), left);
}

/// A macro's body, with what each `__VA_OPT__(...)` holds kept or dropped.
Tokens with_options(const Tokens& body, bool keeps) {
  Tokens result;
  int open = 0;
  for (std::size_t at = 0; at < body.size(); ++at) {
    if (open == 0 && body[at] == "__VA_OPT__" && at + 1 < body.size() && body[at + 1] == "(") {
      if ((at != 0 && one_of(body[at - 1].text, {"#", "##"})))
        fail(body[at].where, "__VA_OPT__ cannot be an operand of # or ##");
      open = 1;
      ++at;
      continue;
    }
    const bool is_inside = open != 0;
    if (is_inside) open += static_cast<int>(body[at] == "(") - static_cast<int>(body[at] == ")");
    if (is_inside && open == 0 &&
        (body[at - 1] == "##" || (at + 1 < body.size() && body[at + 1] == "##")))
      fail(body[at].where, "__VA_OPT__ cannot be an operand of # or ##");
    if (!is_inside || (keeps && open != 0)) result.push_back(body[at]);
  }
  if (!result.empty() && (result.front() == "##" || result.back() == "##"))
    fail(result.front().where, "## cannot begin or end a macro");
  return result;
}

}  // namespace

/// The tokens still to scan: the innermost expansion's, then the outer ones', then the text's.
class Macros::Input {
 public:
  explicit Input(std::span<const Token> text) : text_(text) {}

  void push(Macro& macro, Tokens tokens) {
    macro.expanding = true;
    std::reverse(tokens.begin(), tokens.end());
    expansions_.emplace_back(&macro, std::move(tokens));
  }

  /// A macro becomes usable again only when the scan looks past its last token.
  const Token* peek() {
    while (!expansions_.empty() && expansions_.back().second.empty()) {
      expansions_.back().first->expanding = false;
      expansions_.pop_back();
    }
    if (!expansions_.empty()) return &expansions_.back().second.back();
    return text_.empty() ? nullptr : &text_.front();
  }

  /// Call only after `peek` gave a token.
  Token take() {
    if (expansions_.empty()) return std::exchange(text_, text_.subspan(1)).front();
    Token token = std::move(expansions_.back().second.back());
    expansions_.back().second.pop_back();
    return token;
  }

 private:
  std::span<const Token> text_;
  std::vector<std::pair<Macro*, Tokens>> expansions_;
};

void Macros::define(std::span<const Token> line, const Location& where) {
  if (line.empty() || !line[0].is_identifier()) fail(where, "#define needs a macro name");
  Macro macro;
  std::size_t at = 1;
  macro.takes_arguments = line.size() > 1 && line[1] == "(" && !line[1].follows_space;
  if (macro.takes_arguments) {
    for (at = 2; at < line.size() && line[at] != ")"; ++at) {
      if (line[at] == "...") {
        macro.variadic = true;
        if (!line[at - 1].is_identifier()) macro.parameters.emplace_back("__VA_ARGS__");
      } else if (line[at].is_identifier()) {
        macro.parameters.push_back(line[at].text);
      } else if (line[at] != ",") {
        break;
      }
    }
    if (at == line.size() || line[at++] != ")") fail(where, "bad macro parameter list");
  }
  macro.body.assign(line.begin() + static_cast<std::ptrdiff_t>(at), line.end());
  if (!macro.body.empty() && (macro.body.front() == "##" || macro.body.back() == "##")) {
    fail(where, "## cannot begin or end a macro");
  }
  macros_.insert_or_assign(line[0].text, std::move(macro));
}

bool Macros::defined(const std::string& name) const {
  return macros_.contains(name) ||
         one_of(name, {"__LINE__", "__FILE__", "__COUNTER__", "__has_include"});
}

void Macros::push(const std::string& name, const Location& where) {
  const auto found = macros_.find(name);
  auto& saved = pushed_[name].emplace_back();
  if (found == macros_.end()) return;
  spend(found->second.body.size() + found->second.parameters.size(), where);
  saved = found->second;
}

void Macros::pop(const std::string& name) {
  auto& saved = pushed_[name];
  if (saved.empty()) return;
  undefine(name);
  if (saved.back()) macros_.emplace(name, std::move(*saved.back()));
  saved.pop_back();
}

Tokens Macros::expand_condition(std::span<const Token> text) {
  in_condition_ = true;
  Tokens expanded = expand(text);
  in_condition_ = false;
  return expanded;
}

void Macros::spend(std::size_t tokens, const Location& where) {
  spent_ += tokens;
  if (spent_ > kMaxTokens) exceed(where, "macros and includes expand to over 8 million tokens");
}

Tokens Macros::expand(std::span<const Token> text, int depth) {
  Tokens output;
  Input input(text);
  while (input.peek() != nullptr) {
    Token token = input.take();
    const std::size_t done = output.size();
    const bool is_tested = in_condition_ && done != 0 &&
                           output[done - (done > 1 && output.back() == "(" ? 2 : 1)] == "defined";
    const bool may_expand = token.is_identifier() && !token.never_expand && !is_tested;
    const auto found = may_expand ? macros_.find(token.text) : macros_.end();
    if (found == macros_.end()) {
      if (token == "__LINE__" || token == "__COUNTER__") {
        const std::size_t value = token == "__LINE__" ? token.where.line : counter_++;
        token = make_token(TokenKind::number, std::to_string(value), token);
      } else if (token == "__FILE__") {
        token = make_token(TokenKind::literal, quote(*token.where.file), token);
      }
      output.push_back(std::move(token));
      continue;
    }
    Macro& macro = found->second;
    token.never_expand = macro.expanding;
    if (token.never_expand ||
        (macro.takes_arguments && (input.peek() == nullptr || *input.peek() != "("))) {
      output.push_back(std::move(token));
      continue;
    }
    if (depth > kMaxArgumentDepth) exceed(token.where, "macro calls nest more than 200 deep");
    const auto arguments =
        macro.takes_arguments ? read_arguments(macro, token, input) : std::vector<Tokens>{};
    input.push(macro, substitute(macro, arguments, token, depth));
  }
  return output;
}

std::vector<Tokens> Macros::read_arguments(const Macro& macro, const Token& name, Input& input) {
  input.take();
  std::vector<Tokens> arguments(1);
  for (int open = 1;;) {
    if (input.peek() == nullptr)
      fail(name.where, fmt::format("the call of {} never ends", name.text));
    Token token = input.take();
    spend(1, name.where);
    if (token == "(") ++open;
    if (token == ")" && --open == 0) break;
    if (token == "," && open == 1 &&
        !(macro.variadic && arguments.size() == macro.parameters.size())) {
      arguments.emplace_back();
      continue;
    }
    const auto found = macros_.find(token.text);
    token.never_expand |= found != macros_.end() && found->second.expanding;
    arguments.back().push_back(std::move(token));
  }
  if (macro.parameters.empty() && arguments.size() == 1 && arguments[0].empty()) arguments.clear();
  if (macro.variadic && arguments.size() + 1 == macro.parameters.size()) arguments.emplace_back();
  if (arguments.size() != macro.parameters.size()) {
    fail(name.where, fmt::format("macro {} takes {} arguments, but got {}", name.text,
                                 macro.parameters.size(), arguments.size()));
  }
  return arguments;
}

Tokens Macros::substitute(const Macro& macro, const std::vector<Tokens>& arguments,
                          const Token& name, int depth) {
  const Tokens chosen =
      macro.variadic ? with_options(macro.body, !arguments.back().empty()) : Tokens{};
  const Tokens& body = macro.variadic ? chosen : macro.body;
  spend(macro.body.size() / 16, name.where);
  const auto argument_at = [&](std::size_t at) -> const Tokens* {
    if (at == body.size()) return nullptr;
    const auto found = std::find(macro.parameters.begin(), macro.parameters.end(), body[at].text);
    if (found == macro.parameters.end()) return nullptr;
    return &arguments[static_cast<std::size_t>(found - macro.parameters.begin())];
  };

  std::unordered_map<const Tokens*, Tokens> expanded;
  Tokens result;
  bool left_is_empty = false;  // the operand before a ## gave no token
  for (std::size_t at = 0; at < body.size(); ++at) {
    bool pastes = body[at] == "##";
    if (pastes) ++at;
    const Token& written = body[at];
    const Tokens* argument = argument_at(at);
    Tokens piece;
    if (written == "#" && argument_at(at + 1) != nullptr) {
      const Tokens& text = *argument_at(++at);
      piece = {make_token(TokenKind::literal, quote(spell(text.begin(), text.end())), written)};
    } else if (argument == nullptr) {
      piece = {written};
    } else if (pastes && macro.variadic && argument == &arguments.back() && body[at - 2] == ",") {
      // GNU's `, ## __VA_ARGS__` pastes nothing, and drops the comma if there are no arguments.
      piece = *argument;
      pastes = false;
      if (piece.empty()) result.pop_back();
    } else {
      const bool is_operand = pastes || (at + 1 < body.size() && body[at + 1] == "##");
      // Each is expanded once, so that __COUNTER__ in it has one value.
      if (!is_operand && !expanded.contains(argument))
        expanded[argument] = expand(*argument, depth + 1);
      piece = is_operand ? *argument : expanded[argument];
    }
    if (!piece.empty()) piece[0].follows_space = written.follows_space;
    if (pastes && !left_is_empty && !piece.empty()) {
      piece[0] = paste(result.back(), piece[0], name.where);
      result.pop_back();
    }
    left_is_empty = piece.empty() && (!pastes || left_is_empty);
    // Long tokens count by their bytes, since pasting and # can double one at every level.
    for (const Token& token : piece) spend(1 + token.text.size() / 32, name.where);
    std::move(piece.begin(), piece.end(), std::back_inserter(result));
  }
  spend(1, name.where);
  for (Token& token : result) token.where = name.where;
  if (!result.empty()) result[0].follows_space = name.follows_space;
  return result;
}

}  // namespace stoker::language
