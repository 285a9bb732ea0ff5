#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.hpp"
#include "language/macros.hpp"
#include "stoker/source.hpp"

namespace stoker::language {

constexpr std::size_t kMaxSourceBytes = 16 * kMiB;

/// Every path that an #include looked at, with the hash of its contents, or "" if it was absent.
/// A build stays valid for as long as each of them gives the same answer.
using Dependencies = std::map<std::string, std::string>;

[[nodiscard]] bool unchanged(const Dependencies& dependencies);

/// Reads a file if it is there, and notes the answer among the dependencies.
std::optional<std::string> look_at(const std::filesystem::path& path, Dependencies& dependencies);

/// Empty if the path is, or if the working folder has gone.
std::filesystem::path absolute_path(const std::filesystem::path& path);

/// The same for every path to one file.
std::filesystem::path identity_of(const std::filesystem::path& path);

/// `"a.h` for words that start with `"a.h"`, and `<a.h` for `<a.h>`. Empty for any others.
std::optional<std::string> header_name(std::span<const Token> words);

class Preprocessor {
 public:
  /// For CUDA C++, a missing include, an #error and a condition that cannot be evaluated are left
  /// to the compiler, which has its own headers and macros.
  Preprocessor(std::vector<std::filesystem::path> include_dirs, Language language);

  /// Macros carry over from one call to the next.
  Tokens run(std::string_view text, const std::string& name);

  [[nodiscard]] const Dependencies& dependencies() const { return dependencies_; }

 private:
  struct File;
  using Line = std::span<const Token>;

  void read(std::string_view text, const std::string& name, int depth);
  void emit(Line text);
  bool conditional(File& file, const Token& name, Line rest);
  void directive(File& file, const Token& name, Line rest);
  bool holds(const File& file, Line condition, const Location& where);
  Tokens resolve_tests(const File& file, Line condition, const Location& where);
  std::string included_name(Line words, const Location& where);
  std::optional<std::pair<std::filesystem::path, std::string>> find(const File& file,
                                                                    const std::string& name);
  void include(const File& file, Line rest, const Location& where);
  void pragma(Line rest, const Location& where);

  std::vector<std::filesystem::path> include_dirs_;
  Language language_;
  Macros macros_;
  Dependencies dependencies_;
  std::set<std::filesystem::path> included_once_;
  Tokens output_;
};

}  // namespace stoker::language
