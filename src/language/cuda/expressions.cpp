#include <fmt/core.h>

#include <optional>
#include <utility>

#include "base/text.hpp"
#include "language/cuda/rewriter.hpp"
#include "language/cuda/vectors.hpp"
#include "language/expression.hpp"
#include "language/types.hpp"

namespace stoker::language {
namespace {

/// Takes `prefix` off the front of `text`, if it is there.
bool consume(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

/// What is left of a name must be nothing, or a rounding mode.
std::optional<std::string> rounding(std::string_view suffix) {
  if (suffix.empty()) return "__usual";
  if (!one_of(suffix, {"_rte", "_rtz", "_rtp", "_rtn"})) return std::nullopt;
  return fmt::format("_{}", suffix);
}

std::optional<std::string> conversion(std::string_view name) {
  const std::string_view type = name.substr(0, name.find('_'));
  name.remove_prefix(type.size());
  const auto target = builtin_type(type);
  const bool saturates = consume(name, "_sat");
  const auto mode = rounding(name);
  if (!target || !mode) return std::nullopt;
  return fmt::format("__convert<{}, {}, {}>", target->scalar, saturates, *mode);
}

std::optional<std::string> load_or_store(std::string_view verb, std::string_view name) {
  const bool aligned = consume(name, "a_half");
  const bool half = aligned || consume(name, "_half");
  const std::string_view count = name.substr(0, name.find('_'));
  const auto mode = rounding(name.substr(count.size()));
  if (!mode || !(one_of(count, {"2", "3", "4", "8", "16"}) || (half && count.empty())))
    return std::nullopt;
  if (!half) return fmt::format("__{}<{}>", verb, count);
  const std::string_view lanes = count.empty() ? "1" : count;
  return fmt::format("__{}_half<{}, {}, {}>", verb, lanes, aligned && count == "3" ? "4" : lanes,
                     *mode);
}

/// The template that stands for a built-in with a type or a size in its name.
std::optional<std::string> typed_built_in(std::string_view name) {
  if (consume(name, "convert_")) return conversion(name);
  if (consume(name, "vload")) return load_or_store("load", name);
  if (consume(name, "vstore")) return load_or_store("store", name);
  if (consume(name, "as_") && builtin_type(name)) return fmt::format("__as<{}>", name);
  return std::nullopt;
}

/// OpenCL takes a shift's count modulo the width, where CUDA clamps it.
void rewrite_shift(Syntax& syntax, std::size_t at) {
  const auto count = evaluate(syntax.tokens({at + 1, std::min(at + 2, syntax.size())}));
  const bool is_whole_operand = syntax.is(at + 2, {")", "]", ";", ",", "&", "|", "^"});
  if (count && *count < 32 && is_whole_operand) return;
  const std::string& shift = syntax[at].text;
  syntax.replace(at, shift.ends_with('=') ? shift + " __shift{} ="
                                          : fmt::format("{0} __shift{{}} {0}", shift));
}

/// `(float4)(a, b, c, d)` would be a cast of a comma expression, and `(T){...}` is not C++.
void rewrite_literal(Syntax& syntax, std::size_t open, const Names& vector_types) {
  const Extent type = syntax.inside(open);
  const std::size_t value = type.last + 1;
  if (!syntax[type.last - 1].is_identifier() || !syntax.is(value, {"(", "{"})) return;
  if (syntax[open - 1].is_identifier() && !syntax.is(open - 1, {"return", "else"})) return;
  for (std::size_t at = type.first; at + 1 < type.last; ++at) {
    if (!is_qualifier(syntax[at]) && !syntax.is(at, {"struct", "union"})) return;
  }
  if (syntax[value] == "(") {
    const bool is_list = syntax.split(syntax.inside(value)).size() > 1;
    if (!vector_types.contains(syntax[type.last - 1].text) ||
        !(is_list || syntax[syntax.next(value)] == ".")) {
      return;
    }
  }
  syntax.erase({open, type.last - 1});
  syntax.replace(type.last, "");
}

}  // namespace

Syntax rewrite_expressions(Syntax syntax) {
  const Names vector_types = vector_type_names(syntax);
  for (std::size_t at = 0; at < syntax.size(); ++at) {
    if (syntax[at] == "(") {
      rewrite_literal(syntax, at, vector_types);
    } else if (syntax.is(at, {"<<", ">>", "<<=", ">>="})) {
      rewrite_shift(syntax, at);
    } else if (syntax[at] == "vec_step") {
      const std::string& operand = syntax[at + 2].text;
      if (builtin_type(operand) || vector_types.contains(operand))
        syntax.insert_after(at + 2, "{}");
    } else if (syntax.is_call(at)) {
      if (const auto call = typed_built_in(syntax[at].text)) syntax.replace(at, *call);
    }
  }
  return std::move(syntax).edited();
}

}  // namespace stoker::language
