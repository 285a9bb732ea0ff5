#include "tune/parameter_use.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "language/token.hpp"

namespace stoker::tune {
namespace {

using language::Token;
using language::Tokens;

bool points_to_const(const Tokens& declaration) {
  const auto is_const = [](const Token& token) {
    return one_of(token.text, {"const", "constant", "__constant"});
  };
  const auto star = std::find(declaration.begin(), declaration.end(), "*");
  return star != declaration.end() && std::any_of(declaration.begin(), star, is_const);
}

/// A macro with arguments, or one from another file, could turn what looks like a read into a
/// write.
bool may_hide_writes(const Tokens& text, const BuildOptions& options) {
  for (std::size_t at = 0; at + 3 < text.size(); ++at) {
    if (text[at] != "#") continue;
    if (text[at + 1] == "include") return true;
    if (text[at + 1] == "define" && text[at + 3] == "(" && !text[at + 3].follows_space) return true;
  }
  return std::ranges::any_of(options.defines, [](const auto& define) {
    return define.first.find('(') != std::string::npos;
  });
}

/// As in `global int* name` or `int* restrict name`, and not as in `*name = 1`.
bool is_declaration(const Tokens& text, std::size_t at) {
  if (one_of(text[at - 1].text, {"restrict", "__restrict"})) return true;
  return text[at - 1] == "*" && at > 1 && text[at - 2].is_identifier() &&
         one_of(text[at + 1].text, {",", ")"});
}

/// Whether the name at `at` has a subscript, and that element is neither assigned nor pointed to.
bool is_read(const Tokens& text, std::size_t at) {
  if (text[at + 1] != "[") return false;
  std::size_t before = at - 1;
  while (before > 0 && text[before] == "(") --before;
  // Parentheses that only group leave it the same element. Those of a call or an `if` do not.
  std::size_t groups = at - 1 - before;
  if (groups != 0 && text[before].is_identifier() && !one_of(text[before].text, {"else", "do"}))
    --groups;
  std::size_t after = at + 2;
  for (int depth = 1; depth != 0 && after < text.size(); ++after)
    depth += text[after] == "[" ? 1 : (text[after] == "]" ? -1 : 0);
  while (after < text.size() && (text[after] == "." || (text[after] == ")" && groups != 0))) {
    groups -= text[after] == ")" ? 1 : 0;
    after += text[after] == "." ? 2 : 1;
  }
  if (after >= text.size() || one_of(text[before].text, {"&", "++", "--"})) return false;
  return one_of(text[after].text,
                {";",  ",",  ")", "]", "{",  "}",  "?",  ":",  "+", "-", "*", "/",  "%",
                 "<<", ">>", "<", ">", "<=", ">=", "==", "!=", "&", "|", "^", "&&", "||"});
}

}  // namespace

bool is_only_read(const Parameter& parameter, const Source& source,
                  const BuildOptions& options) try {
  const language::Location start = language::start_of("source");
  if (points_to_const(language::lex(parameter.declaration, start))) return true;
  // A struct may hold an array, and C++ has references. Both pass an element on without an `&`.
  if (parameter.scalar_type.empty() || source.language != Language::portable) return false;
  std::string whole = ";\n" + source.text;
  for (const auto& [name, value] : options.defines) whole += "\n;" + value;
  const Tokens text = language::lex(whole + "\n;", start);
  if (may_hide_writes(text, options)) return false;
  for (std::size_t at = 1; at + 1 < text.size(); ++at) {
    if (text[at] == parameter.name && !is_declaration(text, at) && !is_read(text, at)) return false;
  }
  return true;
} catch (const BuildError&) {
  return false;
}

}  // namespace stoker::tune
