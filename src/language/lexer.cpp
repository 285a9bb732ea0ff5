#include <algorithm>
#include <array>

#include "language/token.hpp"

namespace stoker::language {
namespace {

using namespace std::string_view_literals;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_word(char letter) {
  const auto code = static_cast<unsigned char>(letter);
  return ((code | 0x20U) >= 'a' && (code | 0x20U) <= 'z') || is_digit(letter) || letter == '_' ||
         letter == '$' || code >= 0x80;
}

/// Text with plain newlines and no splices, and the offsets at which a splice was taken out.
struct Joined {
  std::string text;
  std::vector<std::size_t> splices;
};

Joined join_lines(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Joined joined;
  joined.text.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool splice = text[at] == '\\';
    const std::size_t end = splice ? text.find_first_not_of(" \t", at + 1) : at;
    if (end == std::string_view::npos || (text[end] != '\n' && text[end] != '\r')) {
      joined.text += text[at];
      continue;
    }
    at = text.substr(end).starts_with("\r\n") ? end + 1 : end;
    if (splice) {
      joined.splices.push_back(joined.text.size());
    } else {
      joined.text += '\n';
    }
  }
  return joined;
}

std::size_t number_length(std::string_view text) {
  std::size_t length = 1;
  for (; length < text.size(); ++length) {
    const char letter = text[length];
    const bool sign = (letter == '+' || letter == '-') &&
                      "eEpP"sv.find(text[length - 1]) != std::string_view::npos;
    if (!is_word(letter) && letter != '.' && !sign) break;
  }
  return length;
}

/// An unmatched quote is one token by itself: skipped blocks and #error lines hold prose.
std::size_t literal_length(std::string_view text) {
  for (std::size_t at = 1; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == text[0]) return at + 1;
    if (text[at] == '\\') ++at;
  }
  return 1;
}

std::size_t punctuation_length(std::string_view text) {
  static constexpr std::array kLongestFirst{"<<="sv, ">>="sv, "..."sv, "->"sv, "++"sv, "--"sv,
                                            "<<"sv,  ">>"sv,  "<="sv,  ">="sv, "=="sv, "!="sv,
                                            "&&"sv,  "||"sv,  "+="sv,  "-="sv, "*="sv, "/="sv,
                                            "%="sv,  "&="sv,  "|="sv,  "^="sv, "##"sv};
  for (const std::string_view spelling : kLongestFirst) {
    if (text[0] == spelling[0] && text.starts_with(spelling)) return spelling.size();
  }
  return 1;
}

std::pair<TokenKind, std::size_t> next_token(std::string_view text) {
  if (is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1]))) {
    return {TokenKind::number, number_length(text)};
  }
  if (is_word(text[0])) {
    return {TokenKind::identifier,
            std::find_if_not(text.begin(), text.end(), is_word) - text.begin()};
  }
  if (text[0] == '"' || text[0] == '\'') return {TokenKind::literal, literal_length(text)};
  return {TokenKind::punctuation, punctuation_length(text)};
}

}  // namespace

Tokens lex(std::string_view text, Location start) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    exceed(start, "the source is UTF-16; save it as UTF-8");
  }
  const Joined joined = join_lines(text);
  auto splice = joined.splices.begin();
  Tokens tokens;
  Token next{.text = {}, .where = start, .starts_line = true};
  for (std::size_t at = 0; at < joined.text.size();) {
    for (; splice != joined.splices.end() && *splice <= at; ++splice) ++next.where.line;
    const std::string_view rest = std::string_view(joined.text).substr(at);
    std::size_t blank = 0;
    if (rest[0] == '\0') exceed(next.where, "the source holds a NUL byte, so it is not text");
    if (rest.starts_with("//")) {
      blank = std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with("/*")) {
      const std::size_t end = rest.find("*/", 2);
      if (end == std::string_view::npos) fail(next.where, "this comment is never closed");
      blank = end + 2;
    } else if (" \t\n\v\f\x1A"sv.find(rest[0]) != std::string_view::npos) {
      blank = 1;
      next.starts_line |= rest[0] == '\n';
    }
    if (blank != 0) {
      next.where.line +=
          static_cast<std::uint32_t>(std::count(rest.begin(), rest.begin() + blank, '\n'));
      next.follows_space = true;
      at += blank;
      continue;
    }
    const auto [kind, length] = next_token(rest);
    next.kind = kind;
    tokens.push_back(next);
    tokens.back().text = rest.substr(0, length);
    next.starts_line = next.follows_space = false;
    at += length;
  }
  return tokens;
}

}  // namespace stoker::language
