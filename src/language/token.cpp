#include "language/token.hpp"

#include <fmt/format.h>

#include <mutex>
#include <set>

namespace stoker::language {

std::string Location::text() const { return fmt::format("{}:{}", *file, line); }

Location start_of(std::string_view file) {
  static std::mutex mutex;
  static auto* const names = new std::set<std::string>;
  const std::lock_guard lock(mutex);
  return {&*names->emplace(file).first, 1};
}

void fail(const Location& where, std::string_view message) {
  throw BuildError(fmt::format("{}: error: {}", where.text(), message));
}

void exceed(const Location& where, std::string_view message) {
  throw LimitError(fmt::format("{}: error: {}", where.text(), message));
}

std::string spell(Tokens::const_iterator first, Tokens::const_iterator last) {
  std::string text;
  for (auto token = first; token != last; ++token) {
    if (token != first && token->follows_space) text += ' ';
    text += token->text;
  }
  return text;
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\' || (letter == '?' && quoted.back() == '?')) quoted += '\\';
    const auto code = static_cast<unsigned char>(letter);
    quoted += code < ' ' ? fmt::format("\\{:03o}", code) : std::string(1, letter);
  }
  return quoted + '"';
}

}  // namespace stoker::language
