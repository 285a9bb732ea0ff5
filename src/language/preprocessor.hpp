#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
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

class Preprocessor {
 public:
  /// For CUDA C++, a missing `#include <...>` is left to the compiler, which has its own headers.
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
  bool holds(Line condition, const Location& where);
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
