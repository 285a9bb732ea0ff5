#include "language/preprocessor.hpp"

#include <fmt/format.h>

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

Token truth_token(bool value, const Location& where) {
  return {.text = value ? "1" : "0", .where = where, .kind = TokenKind::number};
}

}  // namespace

fs::path identity_of(const fs::path& path) {
  std::error_code error;
  return fs::weakly_canonical(path, error);
}

fs::path absolute_path(const fs::path& path) {
  std::error_code error;
  return fs::absolute(path, error);
}

std::optional<std::string> look_at(const fs::path& path, Dependencies& dependencies) {
  std::optional<std::string> text = read_if_present(path);
  dependencies[path.string()] = text ? hash(*text) : "";
  return text;
}

std::optional<std::string> header_name(std::span<const Token> words) {
  const Tokens all(words.begin(), words.end());
  const std::string spelled = spell(all.begin(), all.end());
  const std::size_t end = spelled.find(spelled.starts_with('"') ? '"' : '>', 1);
  const bool is_opened = spelled.starts_with('"') || spelled.starts_with('<');
  return is_opened && end != std::string::npos ? std::optional(spelled.substr(0, end))
                                               : std::nullopt;
}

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
  Tokens tokens = lex(text, start, language_);
  macros_.spend(100 + std::max(tokens.size(), text.size() / 16), start);
  File file{.path = name, .depth = depth, .presumed_name = start.file};
  const auto starts_directive = [](const Token& token) {
    return token.starts_line && token == "#";
  };
  // Text waits here across conditionals, since a macro's arguments may have some among them.
  Tokens pending;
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
      if (file.active()) pending.insert(pending.end(), line.begin(), line.end());
    } else if (line.size() > 1 && !conditional(file, line[1], line.subspan(2)) && file.active()) {
      emit(std::exchange(pending, {}));
      directive(file, line[1], line.subspan(2));
    }
  }
  emit(pending);
  if (!file.conditions.empty()) fail(file.conditions.back().where, "this #if has no #endif");
}

void Preprocessor::emit(Line text) {
  Tokens expanded = macros_.expand(text);
  for (std::size_t at = 0; at < expanded.size(); ++at) {
    const Location where = expanded[at].where;
    if (expanded[at] == "_Pragma" && at + 3 < expanded.size() && expanded[at + 3] == ")") {
      const Tokens words = lex(unquote(expanded[at + 2].text), where);
      // The text after it has been expanded already, with the macro's old meaning.
      if (!words.empty() && words[0] == "pop_macro")
        fail(where, "write pop_macro with #pragma, not _Pragma");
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
      taken = holds(file, rest, name.where);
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
  condition.active = !condition.settled && (name == "else" || holds(file, rest, name.where));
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
    included_once_.insert(identity_of(file.path));
  } else if (name == "pragma") {
    pragma(rest, name.where);
  } else if (name == "line" || name.kind == TokenKind::number) {
    const Tokens words = macros_.expand(name == "line" ? rest : Line(&name, rest.size() + 1));
    const auto number = parse_number<std::uint32_t>(words.empty() ? "" : words[0].text);
    if (!number) fail(name.where, "#line needs a line number");
    file.line_shift += *number - name.where.line - 1;
    if (words.size() > 1) file.presumed_name = start_of(unquote(words[1].text)).file;
  } else if (name == "error" && language_ == Language::portable) {
    const Tokens words(rest.begin(), rest.end());
    fail(name.where, spell(words.begin(), words.end()));
  } else if (!one_of(name.text, {"warning", "ident"}) && language_ == Language::portable) {
    fail(name.where, fmt::format("#{} is not a valid directive", name.text));
  }
}

/// Answers each `defined` and `__has_include`, whose operands are not expanded like the rest.
Tokens Preprocessor::resolve_tests(const File& file, Line condition, const Location& where) {
  Tokens resolved;
  for (std::size_t at = 0; at < condition.size(); ++at) {
    if (condition[at] == "defined") {
      const bool bracketed = at + 3 < condition.size() && condition[at + 1] == "(";
      at += bracketed ? 2 : 1;
      if (at >= condition.size()) fail(where, "`defined` needs a macro name");
      resolved.push_back(truth_token(macros_.defined(condition[at].text), where));
      if (bracketed) ++at;
    } else if (condition[at] == "__has_include" && at + 2 < condition.size()) {
      const std::size_t first = at + 2;
      for (at = first; at < condition.size() && condition[at] != ")";) ++at;
      const std::string name = included_name(condition.subspan(first, at - first), where);
      resolved.push_back(truth_token(find(file, name).has_value(), where));
    } else {
      resolved.push_back(condition[at]);
    }
  }
  return resolved;
}

bool Preprocessor::holds(const File& file, Line condition, const Location& where) {
  // A macro may give a test too.
  Tokens resolved =
      resolve_tests(file, macros_.expand_condition(resolve_tests(file, condition, where)), where);
  for (Token& token : resolved) {
    if (token.text.starts_with("FP_ILOGB") || token.text.ends_with("_MEM_FENCE")) {
      if (token.never_expand)
        fail(where, fmt::format("only the compiler knows the value of {}", token.text));
    }
    if (token.is_identifier()) token = truth_token(token == "true", where);
  }
  const auto value = evaluate(resolved);
  if (!value && language_ == Language::portable)
    fail(where, "this condition is not an integer expression");
  return value.value_or(0) != 0;
}

std::string Preprocessor::included_name(Line words, const Location& where) {
  const bool written_out = !words.empty() && !words[0].is_identifier();
  const auto name = written_out ? header_name(words) : header_name(macros_.expand(words));
  if (!name) fail(where, "#include needs \"FILE\" or <FILE>");
  return *name;
}

/// The path and text of the file that a `header_name` means.
std::optional<std::pair<fs::path, std::string>> Preprocessor::find(const File& file,
                                                                   const std::string& name) {
  std::vector<fs::path> folders = include_dirs_;
  if (name.starts_with('"')) folders.insert(folders.begin(), file.path.parent_path());
  for (const fs::path& folder : folders) {
    const fs::path path = folder / name.substr(1);
    macros_.spend(100, start_of(file.path.string()));
    if (auto text = look_at(absolute_path(path), dependencies_)) return {{path, std::move(*text)}};
  }
  return std::nullopt;
}

void Preprocessor::include(const File& file, Line rest, const Location& where) {
  const std::string name = included_name(rest, where);
  if (file.depth >= kMaxIncludeDepth) {
    exceed(where, fmt::format("includes nest more than 100 deep; does {} include itself?",
                              name.substr(1)));
  }
  if (const auto found = find(file, name)) {
    const auto& [path, text] = *found;
    if (!included_once_.contains(identity_of(path))) read(text, path.string(), file.depth + 1);
  } else if (language_ == Language::portable) {
    fail(where,
         fmt::format("cannot find the include file {}; name its folder with -I", name.substr(1)));
  }
}

void Preprocessor::pragma(Line rest, const Location& where) {
  if (rest.empty()) return;
  if (rest[0] == "push_macro" || rest[0] == "pop_macro") {
    if (rest.size() != 4 || !rest[2].text.starts_with('"'))
      fail(where, fmt::format("#pragma {} needs a name in quotes and brackets", rest[0].text));
    const std::string name = unquote(rest[2].text);
    return rest[0] == "push_macro" ? macros_.push(name, where) : macros_.pop(name);
  }
  // These take macros for their numbers. Other pragmas hold names that may also be macros.
  const bool takes_macros =
      one_of(rest[0].text, {"unroll", "clang", "pack"}) || (rest.size() > 1 && rest[1] == "unroll");
  const Tokens words = takes_macros ? macros_.expand(rest) : Tokens(rest.begin(), rest.end());
  output_.push_back(
      {.text = spell(words.begin(), words.end()), .where = where, .kind = TokenKind::pragma});
}

}  // namespace stoker::language
