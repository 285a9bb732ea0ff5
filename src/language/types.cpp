#include "language/types.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "language/expression.hpp"

namespace stoker::language {
namespace {

constexpr std::size_t kPointerBytes = 8;

bool is_tag_keyword(const Token& token) { return one_of(token.text, {"struct", "union", "enum"}); }

/// Applies a declarator's stars and array sizes to the type of its specifiers.
Type derive(const Syntax& syntax, Extent declarator, Type type) {
  if (declares_pointer(syntax, declarator)) {
    if (type.is_pointer) type = {.bytes = kPointerBytes, .space = type.space};
    type.is_pointer = true;
    return type;
  }
  for (std::size_t at = declarator.first; at < declarator.last; at = syntax.next(at)) {
    if (is_attribute(syntax[at])) type.bytes = 0;
    if (syntax[at] != "[") continue;
    type.is_array = true;
    const auto count = evaluate(syntax.tokens(syntax.inside(at))).value_or(0);
    type.bytes *= static_cast<std::size_t>(std::clamp<std::int64_t>(count, 0, INT32_MAX));
  }
  return type;
}

}  // namespace

std::optional<Type> builtin_type(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, std::size_t>, 11> kScalars{
      {{"char", 1},
       {"uchar", 1},
       {"short", 2},
       {"ushort", 2},
       {"int", 4},
       {"uint", 4},
       {"long", 8},
       {"ulong", 8},
       {"half", 2},
       {"float", 4},
       {"double", 8}}};
  for (const auto& [scalar, bytes] : kScalars) {
    if (!name.starts_with(scalar)) continue;
    const std::string_view suffix = name.substr(scalar.size());
    if (!one_of(suffix, {"", "2", "3", "4", "8", "16"})) return std::nullopt;
    const std::size_t lanes = parse_number<std::size_t>(suffix).value_or(1);
    const std::size_t size = bytes * (lanes == 3 ? 4 : lanes);
    return Type{.scalar = std::string(scalar), .lanes = lanes, .bytes = size, .alignment = size};
  }
  return std::nullopt;
}

bool is_handle_type(std::string_view name) {
  return one_of(name, {"sampler_t", "image1d_t", "image1d_array_t", "image1d_buffer_t", "image2d_t",
                       "image2d_array_t", "image2d_depth_t", "image3d_t"});
}

Space space_named(const Token& token) {
  if (!token.is_identifier()) return Space::none;
  if (one_of(token.text, {"global", "__global"})) return Space::global;
  if (one_of(token.text, {"constant", "__constant"})) return Space::constant;
  return one_of(token.text, {"local", "__local"}) ? Space::local : Space::none;
}

bool is_qualifier(const Token& token) {
  return space_named(token) != Space::none ||
         one_of(token.text, {"const", "volatile", "restrict", "__restrict", "__restrict__",
                             "private", "__private"});
}

std::size_t first_declarator(const Syntax& syntax, Extent declaration) {
  declaration.last = syntax.find(declaration, {",", "="});
  const std::size_t name = declared_name(syntax, declaration);
  for (std::size_t at = declaration.first; at < name; at = syntax.next(at)) {
    if (syntax[at] == "*" || (syntax[at] == "(" && !is_attribute(syntax[at - 1]))) return at;
  }
  // `struct tag {...}` and `enum {...}` declare no object.
  const bool only_a_type = is_tag_keyword(syntax[name]) || is_tag_keyword(syntax[name - 1]);
  return only_a_type ? declaration.last : name;
}

std::vector<Extent> declarators_of(const Syntax& syntax, Extent declaration) {
  return syntax.split({first_declarator(syntax, declaration), declaration.last});
}

bool declares_pointer(const Syntax& syntax, Extent declarator) {
  return syntax.mentions({declarator.first, declared_name(syntax, declarator)}, {"*"});
}

Types::Types(const Syntax& syntax, const Outline& outline) {
  for (const Extent declaration : outline.declarations) {
    const Extent specifiers{declaration.first, first_declarator(syntax, declaration)};
    const Type type = specified(syntax, specifiers);
    const std::size_t brace = syntax.find(specifiers, {"{"});
    if (brace != specifiers.last && !is_tag_keyword(syntax[brace - 1])) {
      names_["struct " + syntax[brace - 1].text] = type;
    }
    if (syntax.find(specifiers, {"typedef"}) == specifiers.last) continue;
    for (const Extent declarator : declarators_of(syntax, declaration)) {
      names_[syntax[declared_name(syntax, declarator)].text] = derive(syntax, declarator, type);
    }
  }
}

std::optional<Type> Types::named(const std::string& name) const {
  const auto found = names_.find(name);
  return found == names_.end() ? builtin_type(name) : found->second;
}

Type Types::of(const Syntax& syntax, Extent declaration) const {
  const std::size_t declarator = first_declarator(syntax, declaration);
  return derive(syntax, {declarator, declaration.last},
                specified(syntax, {declaration.first, declarator}));
}

Type Types::specified(const Syntax& syntax, Extent specifiers) const {
  std::optional<Type> type;
  Space space = Space::none;
  for (std::size_t at = specifiers.first; at < specifiers.last; at = syntax.next(at)) {
    const Token& token = syntax[at];
    if (space_named(token) != Space::none) {
      space = space_named(token);
    } else if (is_handle_type(token.text)) {
      type = {.is_handle = true};
    } else if (is_tag_keyword(token)) {
      type = token == "enum" ? builtin_type("int") : record(syntax, at);
    } else if (token.is_identifier() && !type && token != "int") {
      type = named(token.text);
    }
  }
  if (!type && syntax.mentions(specifiers, {"int", "signed", "unsigned"}))
    type = builtin_type("int");
  if (type && syntax.find(specifiers, {"unsigned"}) != specifiers.last) {
    type = builtin_type("u" + type->scalar);
  }
  if (!type) type.emplace();
  // Attributes can pack or align a struct in ways that only the compiler knows.
  if (type->scalar.empty() && syntax.mentions(specifiers, {"__attribute__", "__attribute"})) {
    type->bytes = 0;
    type->alignment = 1;
  }
  if (space != Space::none) type->space = space;
  return *type;
}

Type Types::record(const Syntax& syntax, std::size_t keyword) const {
  const std::size_t brace = syntax[keyword + 1] == "{" ? keyword + 1 : keyword + 2;
  if (syntax[brace] != "{") return named("struct " + syntax[keyword + 1].text).value_or(Type{});
  Type layout;
  for (const Extent member : syntax.split(syntax.inside(brace), ";")) {
    const Type base = specified(syntax, {member.first, first_declarator(syntax, member)});
    const std::vector<Extent> declarators = declarators_of(syntax, member);
    if (declarators.empty()) return {};
    for (const Extent declarator : declarators) {
      const Type field = derive(syntax, declarator, base);
      if (field.bytes == 0 || field.is_pointer) return {};
      const std::size_t start =
          syntax[keyword] == "union" ? 0 : round_up(layout.bytes, field.alignment);
      layout.bytes = std::max(layout.bytes, start + field.bytes);
      layout.alignment = std::max(layout.alignment, field.alignment);
    }
  }
  layout.bytes = round_up(layout.bytes, layout.alignment);
  return layout;
}

}  // namespace stoker::language
