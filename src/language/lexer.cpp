#include <algorithm>
#include <array>

#include "base/text.hpp"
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

std::string without_trigraphs(std::string_view text) {
  constexpr std::string_view kThirds = "=/'()!<>-";
  constexpr std::string_view kMeanings = "#\\^[]|{}~";
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool may_be_one = at + 2 < text.size() && text[at] == '?' && text[at + 1] == '?';
    const std::size_t third = may_be_one ? kThirds.find(text[at + 2]) : std::string_view::npos;
    plain += third == std::string_view::npos ? text[at] : kMeanings[third];
    if (third != std::string_view::npos) at += 2;
  }
  return plain;
}

std::string_view without_digraph(std::string_view spelling) {
  constexpr std::array kDigraphs{"<:"sv, ":>"sv, "<%"sv, "%>"sv, "%:"sv, "%:%:"sv};
  constexpr std::array kMeanings{"["sv, "]"sv, "{"sv, "}"sv, "#"sv, "##"sv};
  const auto* const found = std::ranges::find(kDigraphs, spelling);
  return found == kDigraphs.end() ? spelling : kMeanings.at(found - kDigraphs.begin());
}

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

std::size_t number_length(std::string_view text, Language language) {
  std::size_t length = 1;
  for (; length < text.size(); ++length) {
    const char letter = text[length];
    const bool sign = (letter == '+' || letter == '-') &&
                      "eEpP"sv.find(text[length - 1]) != std::string_view::npos;
    const bool separator = language == Language::cuda && letter == '\'' &&
                           length + 1 < text.size() && is_word(text[length + 1]);
    if (!is_word(letter) && letter != '.' && !sign && !separator) break;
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

/// C++'s `R"mark(...)mark"`, from its quote on.
std::size_t raw_literal_length(std::string_view text) {
  const std::string mark(text.substr(1, text.substr(1, 17).find('(')));
  const std::size_t end = text.find(')' + mark + '"');
  return end == std::string_view::npos ? text.size() : end + mark.size() + 2;
}

std::size_t punctuation_length(std::string_view text, Language language) {
  // In C++, `<::` opens a template's arguments.
  if (language == Language::portable &&
      without_digraph(text.substr(0, 2)).size() < text.substr(0, 2).size())
    return text.starts_with("%:%:") ? 4 : 2;
  static constexpr std::array kLongestFirst{"<<="sv, ">>="sv, "..."sv, "->"sv, "++"sv, "--"sv,
                                            "<<"sv,  ">>"sv,  "<="sv,  ">="sv, "=="sv, "!="sv,
                                            "&&"sv,  "||"sv,  "+="sv,  "-="sv, "*="sv, "/="sv,
                                            "%="sv,  "&="sv,  "|="sv,  "^="sv, "##"sv};
  for (const std::string_view spelling : kLongestFirst) {
    if (text[0] == spelling[0] && text.starts_with(spelling)) return spelling.size();
  }
  return 1;
}

std::pair<TokenKind, std::size_t> next_token(std::string_view text, Language language) {
  if (is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1]))) {
    return {TokenKind::number, number_length(text, language)};
  }
  const std::string_view word(text.begin(), std::find_if_not(text.begin(), text.end(), is_word));
  const std::string_view rest = text.substr(word.size());
  const bool is_quoted = rest.starts_with('"') || rest.starts_with('\'');
  if (is_quoted && (word.empty() || word == "L"))
    return {TokenKind::literal, word.size() + literal_length(rest)};
  if (language == Language::cuda && rest.starts_with('"') &&
      one_of(word, {"R", "LR", "uR", "UR", "u8R"}))
    return {TokenKind::literal, word.size() + raw_literal_length(rest)};
  if (!word.empty()) return {TokenKind::identifier, word.size()};
  return {TokenKind::punctuation, punctuation_length(text, language)};
}

}  // namespace

Tokens lex(std::string_view text, Location start, Language language) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    exceed(start, "the source is UTF-16; save it as UTF-8");
  }
  const bool has_trigraphs = language == Language::portable && text.find("??") != text.npos;
  const Joined joined = has_trigraphs ? join_lines(without_trigraphs(text)) : join_lines(text);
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
    const auto [kind, length] = next_token(rest, language);
    next.kind = kind;
    tokens.push_back(next);
    const std::string_view spelling = rest.substr(0, length);
    tokens.back().text = kind == TokenKind::punctuation ? without_digraph(spelling) : spelling;
    if (kind == TokenKind::literal)
      next.where.line += static_cast<std::uint32_t>(std::ranges::count(spelling, '\n'));
    next.starts_line = next.follows_space = false;
    at += length;
  }
  return tokens;
}

}  // namespace stoker::language
