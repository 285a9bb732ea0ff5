#include "language/includes.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace stoker::language {
namespace {

struct UnknownFile {};

/// The names in the text's `#include` lines and `__has_include` tests.
std::vector<std::string> files_named(std::string_view text, Language language) {
  const Tokens tokens = lex(text, start_of("source"), language);
  std::vector<std::string> names;
  for (std::size_t at = 1; at + 1 < tokens.size(); ++at) {
    const bool is_directive =
        tokens[at - 1] == "#" && tokens[at - 1].starts_line &&
        one_of(tokens[at].text, {"include", "include_next", "import", "embed"});
    const bool is_test = tokens[at].text.starts_with("__has_include") && tokens[at + 1] == "(";
    if (!is_directive && !is_test) continue;
    const auto first = tokens.begin() + static_cast<std::ptrdiff_t>(at + (is_test ? 2 : 1));
    const auto last =
        std::find_if(first, tokens.end(), [](const Token& token) { return token.starts_line; });
    const auto name = header_name({first, last});
    if (!name) throw UnknownFile{};
    names.push_back(name->substr(1));
  }
  return names;
}

std::string text_with_defines(const Source& source, const BuildOptions& options) {
  std::string text = source.text;
  for (const auto& [name, value] : options.defines) text += '\n' + value;
  return text;
}

}  // namespace

bool looks_for_files(const Source& source, const BuildOptions& options) {
  const std::string text = text_with_defines(source, options);
  // Most sources are settled without the cost of reading their tokens.
  const auto has = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  if (!has("include") && !has("import") && !has("embed")) return false;
  try {
    return !files_named(text, source.language).empty();
  } catch (const UnknownFile&) {
    return true;
  } catch (const BuildError&) {
    return true;
  }
}

std::optional<Dependencies> possible_includes(const Source& source, const BuildOptions& options) {
  namespace fs = std::filesystem;
  constexpr std::size_t kMaxPaths = 20'000;
  Dependencies paths;
  const fs::path first = absolute_path(source.name);
  std::vector<std::pair<fs::path, std::string>> unread{{first, text_with_defines(source, options)}};
  std::set<fs::path> seen;
  try {
    while (!unread.empty() && paths.size() <= kMaxPaths) {
      const auto [file, text] = std::move(unread.back());
      unread.pop_back();
      // Compilers differ in where they look first, and some look in the working folder. That one
      // stays relative, since the next program may have another.
      std::vector<fs::path> folders{file.parent_path(), first.parent_path(), ""};
      for (const fs::path& folder : options.include_dirs) folders.push_back(absolute_path(folder));
      for (const std::string& name : files_named(text, source.language)) {
        for (const fs::path& folder : folders) {
          const fs::path path = folder / name;
          std::optional<std::string> found = look_at(path, paths);
          if (found && seen.insert(identity_of(path)).second)
            unread.emplace_back(path, std::move(*found));
        }
      }
    }
  } catch (const UnknownFile&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
  return unread.empty() ? std::optional(paths) : std::nullopt;
}

}  // namespace stoker::language
