#include "language/cuda/vectors.hpp"

#include <fmt/format.h>

#include <cctype>
#include <vector>

#include "base/text.hpp"
#include "language/types.hpp"

namespace stoker::language {

Names vector_type_names(const Syntax& syntax) {
  Names names;
  for (std::size_t at = 0; at < syntax.size(); ++at) {
    if (!syntax[at].is_identifier()) continue;
    const auto type = builtin_type(syntax[at].text);
    if (type && type->lanes > 1) names.insert(syntax[at].text);
    if (!names.contains(syntax[at].text)) continue;
    std::size_t before = at - 1;
    while (is_qualifier(syntax[before])) --before;
    if (syntax[before] != "typedef") continue;
    const Extent declaration{at, syntax.find({at, syntax.size()}, {";"})};
    for (const Extent declarator : declarators_of(syntax, declaration)) {
      names.insert(syntax[declared_name(syntax, declarator)].text);
    }
  }
  return names;
}

std::optional<std::string> lanes_of(const std::string& member) {
  if (one_of(member, {"lo", "hi", "even", "odd"})) return "__" + member;
  const bool numeric = member.size() > 1 && (member[0] == 's' || member[0] == 'S');
  const std::string_view digits = numeric ? "0123456789abcdef" : "xyzw";
  std::vector<std::size_t> lanes;
  for (const char letter : member.substr(numeric ? 1 : 0)) {
    lanes.push_back(digits.find(numeric ? static_cast<char>(std::tolower(letter)) : letter));
    if (lanes.back() == std::string_view::npos) return std::nullopt;
  }
  if (!one_of(std::to_string(lanes.size()), {"1", "2", "3", "4", "8", "16"})) return std::nullopt;
  return fmt::format("{}", fmt::join(lanes, ", "));
}

bool is_one_lane(const std::string& member) {
  const auto lanes = lanes_of(member);
  return lanes && parse_number<int>(*lanes);
}

bool is_assignment(const Token& token) {
  return token.kind == TokenKind::punctuation && token.text.ends_with('=') &&
         !one_of(token.text, {"==", "!=", "<=", ">="});
}

}  // namespace stoker::language
