#include "language/syntax.hpp"

#include <fmt/format.h>

#include <numeric>
#include <utility>

#include "base/text.hpp"

namespace stoker::language {

Syntax::Syntax(Tokens tokens) : tokens_(std::move(tokens)), partners_(tokens_.size()) {
  constexpr std::size_t kMaxDepth = 256;
  constexpr std::string_view kOpeners = "([{";
  constexpr std::string_view kClosers = ")]}";
  std::iota(partners_.begin(), partners_.end(), 0);
  std::vector<std::size_t> open;
  for (std::size_t at = 0; at < size(); ++at) {
    const Token& token = tokens_[at];
    if (token.kind != TokenKind::punctuation) continue;
    if (kOpeners.find(token.text[0]) != std::string_view::npos) {
      open.push_back(at);
      if (open.size() > kMaxDepth) exceed(token.where, "brackets nest more than 256 deep");
    } else if (const std::size_t kind = kClosers.find(token.text[0]);
               kind != std::string_view::npos) {
      if (open.empty() || tokens_[open.back()].text[0] != kOpeners[kind]) {
        fail(token.where, fmt::format("this '{}' closes nothing", token.text));
      }
      std::swap(partners_[at], partners_[open.back()]);
      open.pop_back();
    }
  }
  if (!open.empty()) {
    const Token& token = tokens_[open.back()];
    fail(token.where, fmt::format("this '{}' is never closed", token.text));
  }
}

bool Syntax::is(std::size_t at, std::initializer_list<std::string_view> spellings) const {
  return (*this)[at].kind != TokenKind::pragma && one_of((*this)[at].text, spellings);
}

std::size_t Syntax::find(Extent within, std::initializer_list<std::string_view> spellings) const {
  std::size_t at = within.first;
  while (at < within.last && !is(at, spellings)) at = next(at);
  return std::min(at, within.last);
}

bool Syntax::mentions(Extent within, std::initializer_list<std::string_view> spellings) const {
  for (std::size_t at = within.first; at < within.last; ++at) {
    if (is(at, spellings)) return true;
  }
  return false;
}

std::vector<Extent> Syntax::split(Extent within, std::string_view separator) const {
  std::vector<Extent> parts;
  while (within.first < within.last) {
    parts.push_back({within.first, find(within, {separator})});
    within.first = parts.back().last + 1;
  }
  return parts;
}

std::span<const Token> Syntax::tokens(Extent extent) const {
  return std::span(tokens_).subspan(extent.first, extent.last - extent.first);
}

std::string Syntax::spell(Extent extent) const {
  std::string text;
  for (std::size_t at = extent.first; at < extent.last; ++at) {
    const bool joins_words = (*this)[at].kind != TokenKind::punctuation &&
                             (*this)[at - 1].kind != TokenKind::punctuation;
    if (at != extent.first && ((*this)[at].follows_space || joins_words)) text += ' ';
    text += (*this)[at].text;
  }
  return text;
}

bool Syntax::is_call(std::size_t at) const {
  return (*this)[at].is_identifier() && (*this)[at + 1] == "(";
}

void Syntax::insert_before(std::size_t at, std::string_view text) {
  edits_[at].before += fmt::format("{} ", text);
}

void Syntax::insert_after(std::size_t at, std::string_view text) {
  edits_[at].after.insert(0, fmt::format(" {}", text));
}

void Syntax::replace(std::size_t at, std::string text) { edits_[at].replacement = std::move(text); }

void Syntax::erase(Extent extent) {
  for (std::size_t at = extent.first; at < extent.last; ++at) replace(at, "");
}

Syntax Syntax::edited() && {
  if (edits_.empty()) return std::move(*this);
  Tokens result;
  result.reserve(size() + 4 * edits_.size());
  auto edit = edits_.begin();
  for (std::size_t at = 0; at < size(); ++at) {
    if (edit == edits_.end() || edit->first != at) {
      result.push_back(std::move(tokens_[at]));
      continue;
    }
    const auto append = [&, where = tokens_[at].where](const std::string& text) {
      if (text.starts_with("#pragma ")) {
        result.push_back({.text = text.substr(8), .where = where, .kind = TokenKind::pragma});
      } else if (!text.empty()) {
        for (Token& token : lex(" " + text, where)) result.push_back(std::move(token));
      }
    };
    const Edit& change = (edit++)->second;
    append(change.before);
    if (change.replacement) {
      append(*change.replacement);
    } else {
      result.push_back(std::move(tokens_[at]));
    }
    append(change.after);
  }
  return Syntax(std::move(result));
}

std::string print(const Syntax& syntax, const std::map<std::string, std::string>& rename) {
  constexpr std::uint32_t kMaxBlankLines = 8;
  std::string text;
  Location cursor;
  for (std::size_t at = 0; at < syntax.size(); ++at) {
    const Token& token = syntax[at];
    if (token.kind == TokenKind::pragma) {
      text += fmt::format("\n#pragma {}", token.text);
      cursor = {};
      continue;
    }
    const std::uint32_t ahead = token.where.line - cursor.line;
    if (token.where.file != cursor.file || ahead > kMaxBlankLines) {
      text += fmt::format("\n#line {} {}\n", token.where.line, quote(*token.where.file));
    } else if (ahead != 0) {
      text.append(ahead, '\n');
    } else if (token.follows_space || !(syntax.is(at, {"(", ")", "[", "]", ",", ";"}) ||
                                        syntax.is(at - 1, {"(", ")", "[", "]"}))) {
      text += ' ';
    }
    cursor = token.where;
    const auto renamed = token.is_identifier() ? rename.find(token.text) : rename.end();
    text += renamed == rename.end() ? token.text : renamed->second;
  }
  return text + '\n';
}

}  // namespace stoker::language
