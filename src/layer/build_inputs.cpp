#include "layer/build_inputs.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>
#include <sstream>
#include <vector>

#include "base/hash.hpp"
#include "language/preprocessor.hpp"

namespace stoker::layer {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kBlanks = " \t\v\f";
constexpr std::size_t kNone = std::string_view::npos;

/// Text whose meaning changes with the clock, or with files that no `#include` names.
bool is_unpredictable(std::string_view text) {
  return std::ranges::any_of(
      std::array{"__DATE__", "__TIME__", "__TIMESTAMP__", "__has_include", "__has_embed", "?\?/"},
      [&](const char* word) { return text.find(word) != kNone; });
}

/// Joins each line that ends in a backslash to the next, as a compiler does first.
std::string splice_lines(std::string_view text) {
  std::string spliced;
  for (std::size_t slash = text.find('\\'); slash != kNone; slash = text.find('\\')) {
    const std::size_t after = text.find_first_not_of(" \t\r", slash + 1);
    const bool ends_line = after != kNone && text[after] == '\n';
    spliced += text.substr(0, ends_line ? slash : slash + 1);
    text.remove_prefix(ends_line ? after + 1 : slash + 1);
  }
  return spliced.append(text);
}

/// The names after each `#include`, in comments and skipped branches too. Nothing if one is made by
/// a macro, or if a directive that reads a file is spelled in any other way.
std::optional<std::vector<std::string>> included_names(std::string_view text) {
  std::vector<std::string> names;
  for (const std::string_view word : {"include", "import", "embed"}) {
    for (std::size_t at = text.find(word); at != kNone; at = text.find(word, at + 1)) {
      const std::string_view before =
          text.substr(0, text.substr(0, at).find_last_not_of(kBlanks) + 1);
      if (before.ends_with("*/") || before.ends_with("%:") || before.ends_with("?\?="))
        return std::nullopt;
      if (!before.ends_with('#')) continue;
      const std::size_t open = text.find_first_not_of(kBlanks, at + word.size());
      if (open == kNone || (text[open] != '"' && text[open] != '<')) return std::nullopt;
      const std::size_t close = text.find_first_of(text[open] == '"' ? "\"\n" : ">\n", open + 1);
      if (close == kNone) return std::nullopt;
      names.emplace_back(text.substr(open + 1, close - open - 1));
    }
  }
  return names;
}

/// The folders of -I. Nothing if an option is not known to leave files alone.
std::optional<std::vector<fs::path>> include_folders(std::string_view options) {
  std::vector<fs::path> folders{"."};
  std::istringstream words{std::string(options)};
  for (std::string word; words >> word;) {
    if (word == "-I" || word == "-D" || word == "-U") {
      std::string value;
      words >> value;
      word += value;
    }
    if (word.starts_with("-I")) {
      std::string folder = word.substr(2);
      if (folder.size() > 2 && folder.front() == '"' && folder.back() == '"')
        folder = folder.substr(1, folder.size() - 2);
      // Drivers disagree on any other quoting.
      if (folder.empty() || folder.find_first_of("\"'\\") != kNone) return std::nullopt;
      folders.emplace_back(folder);
    } else if (!word.starts_with("-D") && !word.starts_with("-U") && !word.starts_with("-cl-") &&
               !word.starts_with("-O") && word != "-w" && word != "-Werror") {
      return std::nullopt;
    }
  }
  return folders;
}

class Inputs {
 public:
  explicit Inputs(std::vector<fs::path> folders) : folders_(std::move(folders)) {}

  /// Adds a text and all that it may include. False if that cannot be known.
  bool add(std::string_view raw, const fs::path& own_folder) {
    constexpr std::size_t kMaxPaths = 2048;
    const std::string text = splice_lines(raw);
    const auto names = included_names(text);
    if (!names || is_unpredictable(text) || seen_.size() > kMaxPaths) return false;
    hashes_ += hash(raw);
    for (const std::string& name : *names) {
      if (!add_file(own_folder / name)) return false;
      for (const fs::path& folder : folders_) {
        if (!add_file(folder / name)) return false;
      }
    }
    return true;
  }

  [[nodiscard]] const std::string& hashes() const { return hashes_; }

 private:
  bool add_file(const fs::path& path) {
    // The same file, reached through a link, has other neighbours.
    const bool is_new =
        seen_.insert(language::identity_of(path.parent_path()) / path.filename()).second;
    if (!is_new) return true;
    language::Dependencies unused;
    const std::optional<std::string> text = language::look_at(path, unused);
    if (!text) return true;
    hashes_ += hash(path.native());
    return add(*text, path.parent_path());
  }

  std::vector<fs::path> folders_;
  std::set<fs::path> seen_;
  std::string hashes_;
};

}  // namespace

std::optional<std::string> hash_build_inputs(std::string_view source,
                                             std::string_view options) try {
  auto folders = include_folders(options);
  if (!folders || is_unpredictable(options)) return std::nullopt;
  Inputs inputs(std::move(*folders));
  if (!inputs.add(source, ".")) return std::nullopt;
  return hash(hash(options) + inputs.hashes());
} catch (const std::exception&) {
  // The driver reports the file that cannot be read, if it needs it.
  return std::nullopt;
}

}  // namespace stoker::layer
