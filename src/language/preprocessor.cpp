#include "language/preprocessor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "language/expression.hpp"

namespace stoker::language {

namespace fs = std::filesystem;

namespace {

constexpr int kMaxIncludeDepth = 100;

std::optional<std::string> read_if_present(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return std::nullopt;
  return read_file(path, kMaxSourceBytes);
}

std::string unquote(std::string_view literal) {
  std::string text;
  for (std::size_t at = 1; at + 1 < literal.size(); ++at) {
    if (literal[at] == '\\' && (literal[at + 1] == '"' || literal[at + 1] == '\\')) ++at;
    text += literal[at];
  }
  return text;
}

fs::path identity(const fs::path& path) {
  std::error_code error;
  return fs::weakly_canonical(path, error);
}

}  // namespace

bool unchanged(const Dependencies& dependencies) {
  return std::all_of(dependencies.begin(), dependencies.end(), [](const auto& dependency) {
    const auto text = read_if_present(dependency.first);
    return (text ? hash(*text) : "") == dependency.second;
  });
}

struct Preprocessor::File {
  struct Condition {
    Location where;
    bool active;
    bool settled;  ///< no later branch can be taken
    bool after_else = false;
  };

  fs::path path;
  int depth;
  std::vector<Condition> conditions{};
  const std::string* presumed_name = nullptr;  ///< these two follow #line
  std::uint32_t line_shift = 0;

  [[nodiscard]] bool active() const { return conditions.empty() || conditions.back().active; }
};

Preprocessor::Preprocessor(std::vector<fs::path> include_dirs, Language language)
    : include_dirs_(std::move(include_dirs)), language_(language) {}

Tokens Preprocessor::run(std::string_view text, const std::string& name) {
  if (text.size() > kMaxSourceBytes) exceed(start_of(name), "the source is larger than 16 MiB");
  read(text, name, 0);
  return std::exchange(output_, {});
}

void Preprocessor::read(std::string_view text, const std::string& name, int depth) {
  const Location start = start_of(name);
  Tokens tokens = lex(text, start);
  macros_.spend(100 + std::max(tokens.size(), text.size() / 16), start);
  File file{.path = name, .depth = depth, .presumed_name = start.file};
  const auto starts_directive = [](const Token& token) {
    return token.starts_line && token == "#";
  };
  for (auto first = tokens.begin(); first != tokens.end();) {
    const bool is_directive = starts_directive(*first);
    const auto last = std::find_if(first + 1, tokens.end(), [&](const Token& token) {
      return is_directive ? token.starts_line : starts_directive(token);
    });
    for (auto token = first; token != last; ++token) {
      token->where = {file.presumed_name, token->where.line + file.line_shift};
    }
    const Line line(first, last);
    first = last;
    if (!is_directive) {
      if (file.active()) emit(line);
    } else if (line.size() > 1 && !conditional(file, line[1], line.subspan(2)) && file.active()) {
      directive(file, line[1], line.subspan(2));
    }
  }
  if (!file.conditions.empty()) fail(file.conditions.back().where, "this #if has no #endif");
}

void Preprocessor::emit(Line text) {
  Tokens expanded = macros_.expand(text);
  for (std::size_t at = 0; at < expanded.size(); ++at) {
    const Location where = expanded[at].where;
    if (expanded[at] == "_Pragma" && at + 3 < expanded.size() && expanded[at + 3] == ")") {
      const Tokens words = lex(unquote(expanded[at + 2].text), where);
      pragma(words, where);
      at += 3;
    } else {
      output_.push_back(std::move(expanded[at]));
    }
  }
}

bool Preprocessor::conditional(File& file, const Token& name, Line rest) {
  if (one_of(name.text, {"if", "ifdef", "ifndef"})) {
    const bool outer = file.active();
    bool taken = false;
    if (outer && name == "if") {
      taken = holds(rest, name.where);
    } else if (outer) {
      if (rest.empty()) fail(name.where, fmt::format("#{} needs a macro name", name.text));
      taken = macros_.defined(rest[0].text) == (name == "ifdef");
    }
    file.conditions.push_back({name.where, taken, taken || !outer});
    return true;
  }
  if (!one_of(name.text, {"elif", "else", "endif"})) return false;
  if (file.conditions.empty()) fail(name.where, fmt::format("#{} without #if", name.text));
  if (name == "endif") {
    file.conditions.pop_back();
    return true;
  }
  File::Condition& condition = file.conditions.back();
  if (condition.after_else) fail(name.where, fmt::format("#{} after #else", name.text));
  condition.after_else = name == "else";
  condition.active = !condition.settled && (name == "else" || holds(rest, name.where));
  condition.settled |= condition.active;
  return true;
}

void Preprocessor::directive(File& file, const Token& name, Line rest) {
  if (name == "define") {
    macros_.define(rest, name.where);
  } else if (name == "undef" && !rest.empty()) {
    macros_.undefine(rest[0].text);
  } else if (name == "include") {
    include(file, rest, name.where);
  } else if (name == "pragma" && rest.size() == 1 && rest[0] == "once") {
    included_once_.insert(identity(file.path));
  } else if (name == "pragma") {
    pragma(rest, name.where);
  } else if (name == "line" || name.kind == TokenKind::number) {
    const Tokens words = macros_.expand(name == "line" ? rest : Line(&name, rest.size() + 1));
    const auto number = parse_number<std::uint32_t>(words.empty() ? "" : words[0].text);
    if (!number) fail(name.where, "#line needs a line number");
    file.line_shift += *number - name.where.line - 1;
    if (words.size() > 1) file.presumed_name = start_of(unquote(words[1].text)).file;
  } else if (name == "error") {
    const Tokens words(rest.begin(), rest.end());
    fail(name.where, spell(words.begin(), words.end()));
  } else if (name != "warning") {
    fail(name.where, fmt::format("#{} is not a valid directive", name.text));
  }
}

bool Preprocessor::holds(Line condition, const Location& where) {
  const auto number = [&](bool value) {
    return Token{.text = value ? "1" : "0", .where = where, .kind = TokenKind::number};
  };
  Tokens resolved;
  for (std::size_t at = 0; at < condition.size(); ++at) {
    if (condition[at] != "defined") {
      resolved.push_back(condition[at]);
      continue;
    }
    const bool bracketed = at + 3 < condition.size() && condition[at + 1] == "(";
    at += bracketed ? 2 : 1;
    if (at >= condition.size()) fail(where, "`defined` needs a macro name");
    resolved.push_back(number(macros_.defined(condition[at].text)));
    if (bracketed) ++at;
  }
  resolved = macros_.expand(resolved);
  for (Token& token : resolved) {
    if (token.is_identifier()) token = number(token == "true");
  }
  const auto value = evaluate(resolved);
  if (!value) fail(where, "this condition is not an integer expression");
  return *value != 0;
}

void Preprocessor::include(const File& file, Line rest, const Location& where) {
  const bool written_out = !rest.empty() && !rest[0].is_identifier();
  const Tokens words = written_out ? Tokens(rest.begin(), rest.end()) : macros_.expand(rest);
  const std::string spelled = spell(words.begin(), words.end());
  const bool quoted = spelled.starts_with('"');
  const std::size_t end = spelled.find(quoted ? '"' : '>', 1);
  if ((!quoted && !spelled.starts_with('<')) || end == std::string::npos) {
    fail(where, "#include needs \"FILE\" or <FILE>");
  }
  const std::string name = spelled.substr(1, end - 1);
  if (file.depth >= kMaxIncludeDepth) {
    exceed(where, fmt::format("includes nest more than 100 deep; does {} include itself?", name));
  }

  std::vector<fs::path> folders = include_dirs_;
  if (quoted) folders.insert(folders.begin(), file.path.parent_path());
  for (const fs::path& folder : folders) {
    const fs::path path = folder / name;
    const auto text = read_if_present(path);
    dependencies_[fs::absolute(path).string()] = text ? hash(*text) : "";
    if (!text) continue;
    if (!included_once_.contains(identity(path))) read(*text, path.string(), file.depth + 1);
    return;
  }
  if (language_ == Language::cuda) return;
  fail(where, fmt::format("cannot find the include file {}; name its folder with -I", name));
}

void Preprocessor::pragma(Line rest, const Location& where) {
  if (rest.empty()) return;
  if (rest[0] == "push_macro" || rest[0] == "pop_macro") {
    fail(where, fmt::format("#pragma {} is not supported", rest[0].text));
  }
  // Loop hints take macros for their counts. Other pragmas hold names that may also be macros.
  const bool is_loop_hint = one_of(rest[0].text, {"unroll", "clang"});
  const Tokens words = is_loop_hint ? macros_.expand(rest) : Tokens(rest.begin(), rest.end());
  output_.push_back(
      {.text = spell(words.begin(), words.end()), .where = where, .kind = TokenKind::pragma});
}

}  // namespace stoker::language
