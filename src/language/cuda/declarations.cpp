#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "language/cuda/rewriter.hpp"
#include "language/hidden_arguments.hpp"
#include "language/types.hpp"

namespace stoker::language {
namespace {

bool is_only_a_cpp_keyword(std::string_view name) {
  return one_of(name, {"alignas",      "alignof",       "and",         "and_eq",
                       "bitand",       "bitor",         "catch",       "char8_t",
                       "char16_t",     "char32_t",      "co_await",    "co_return",
                       "co_yield",     "compl",         "concept",     "const_cast",
                       "consteval",    "constinit",     "delete",      "dynamic_cast",
                       "explicit",     "export",        "friend",      "mutable",
                       "namespace",    "new",           "noexcept",    "not",
                       "not_eq",       "nullptr",       "operator",    "or",
                       "or_eq",        "protected",     "public",      "reinterpret_cast",
                       "requires",     "static_assert", "static_cast", "this",
                       "thread_local", "throw",         "try",         "typeid",
                       "typename",     "using",         "virtual",     "wchar_t",
                       "xor",          "xor_eq",        "class",       "template",
                       "constexpr",    "decltype"});
}

void rewrite_kernel(Syntax& syntax, const Function& kernel, const Signature& signature) {
  const auto& group = signature.required_group;
  const std::size_t threads = group[0] * group[1] * group[2];
  syntax.insert_before(kernel.whole.first, "extern \"C\" __global__");
  if (threads != 0)
    syntax.insert_before(kernel.name_at, fmt::format("__launch_bounds__({})", threads));
  for (std::size_t at = kernel.whole.first; at < kernel.name_at; ++at) {
    if (syntax.is(at, {"kernel", "__kernel", "inline", "extern"})) syntax.replace(at, "");
  }
}

/// `local float a[4], *p;` puts `a` in shared memory, but `p` is each thread's own pointer.
void rewrite_local_declaration(Syntax& syntax, Extent statement) {
  const Extent specifiers{statement.first, first_declarator(syntax, statement)};
  std::string type;
  for (std::size_t at = specifiers.first; at < specifiers.last; ++at) {
    if (space_named(syntax[at]) == Space::none)
      type += syntax[at] == "char" ? " __char" : " " + syntax[at].text;
  }
  // Programs read local arrays as wider vectors, which every OpenCL compiler's layout allows.
  const std::string shared =
      syntax.mentions(statement, {"aligned"}) ? "__shared__" : "__shared__ __align__(16)";
  bool previous_shared = false;
  for (const Extent declarator : declarators_of(syntax, statement)) {
    std::size_t star = declared_name(syntax, declarator);
    const std::size_t name = star;
    while (star > declarator.first && syntax[star] != "*") --star;
    const bool is_shared = syntax.mentions(syntax[star] == "*" ? Extent{star, name} : specifiers,
                                           {"local", "__local"});
    if (declarator.first == specifiers.last) {
      if (is_shared) syntax.insert_before(statement.first, shared);
    } else if (is_shared != previous_shared) {
      syntax.replace(declarator.first - 1, fmt::format("; {} {}", is_shared ? shared : "", type));
    }
    previous_shared = is_shared;
  }
}

/// Local variables can stand only in the outermost block of a kernel, but look in every block.
void rewrite_local_variables(Syntax& syntax, Extent block) {
  std::size_t statement = block.first;
  for (std::size_t at = block.first; at < block.last; at = syntax.next(at)) {
    if (space_named(syntax[at]) == Space::local) {
      at = syntax.find({at, block.last}, {";"});
      if (syntax[statement] != "typedef") rewrite_local_declaration(syntax, {statement, at});
    }
    if (syntax[at] == "{") rewrite_local_variables(syntax, syntax.inside(at));
    if (syntax.is(at, {";", "{"}) || syntax[at].kind == TokenKind::pragma)
      statement = syntax.next(at);
  }
}

void rewrite_attribute(Syntax& syntax, std::size_t at) {
  std::vector<std::string> kept;
  std::string pragma;
  for (const Extent attribute : syntax.split(syntax.inside(at + 2))) {
    if (syntax.is(attribute.first,
                  {"aligned", "packed", "__aligned__", "__packed__", "noinline"})) {
      kept.push_back(syntax.spell(attribute));
    } else if (syntax[attribute.first] == "opencl_unroll_hint") {
      pragma = "#pragma unroll " + syntax.spell({attribute.first + 1, attribute.last});
    }
  }
  syntax.erase({at, syntax.next(at + 1)});
  syntax.replace(at,
                 kept.empty() ? pragma : fmt::format("__attribute__(({}))", fmt::join(kept, ", ")));
}

/// C converts freely between integers and enums, so every enum type becomes int.
void rewrite_enum(Syntax& syntax, std::size_t at) {
  const std::size_t brace = syntax[at + 1] == "{" ? at + 1 : at + 2;
  syntax.erase({at + 1, brace});
  if (syntax[brace] != "{") {
    syntax.replace(at, "int");
    return;
  }
  std::size_t first = at;
  while (is_qualifier(syntax[first - 1]) || syntax.is(first - 1, {"typedef", "static"})) --first;
  if (syntax[syntax.next(brace)] == ";") return;
  syntax.erase({first, at});
  syntax.insert_after(syntax.partner(brace),
                      syntax.mentions({first, at}, {"typedef"}) ? "; typedef int" : "; int");
}

/// Whether another word of the same run of specifiers already says const.
bool beside_const(const Syntax& syntax, std::size_t at) {
  Extent run{at, at};
  while (syntax[run.first - 1].is_identifier()) --run.first;
  while (syntax[run.last].is_identifier()) ++run.last;
  return syntax.mentions(run, {"const"});
}

/// C turns a void pointer into any other without a cast, which takes a class in C++.
void rewrite_void_pointer(Syntax& syntax, std::size_t at) {
  std::size_t first = at;
  while (is_qualifier(syntax[first - 1])) --first;
  std::size_t star = at + 1;
  while (is_qualifier(syntax[star])) ++star;
  if (syntax[star] != "*") return;
  std::size_t last = star + 1;
  while (is_qualifier(syntax[last])) ++last;
  syntax.erase({first, last});
  syntax.replace(at, "__void_pointer");
}

void rewrite_word(Syntax& syntax, std::size_t at) {
  const Token& token = syntax[at];
  if (space_named(token) == Space::constant) {
    syntax.replace(at, beside_const(syntax, at) ? "" : "const");
  } else if (space_named(token) != Space::none ||
             syntax.is(at, {"private", "__private", "register", "auto", "read_only", "__read_only",
                            "write_only", "__write_only"})) {
    syntax.replace(at, "");
  } else if (token == "restrict") {
    syntax.replace(at, "__restrict__");
  } else if (syntax.is(at, {"typeof", "__typeof", "__typeof__"})) {
    syntax.replace(at, "__TYPE_OF");
  } else if (token == "_Static_assert") {
    syntax.replace(at, "static_assert");
  } else if (token == "char" && !syntax.is(at - 1, {"signed", "unsigned"}) &&
             !syntax.is(at + 1, {"signed", "unsigned"})) {
    syntax.replace(at, "__char");
  }
}

}  // namespace

Syntax rename_cpp_keywords(Syntax syntax) {
  for (std::size_t at = 0; at < syntax.size(); ++at) {
    const Token& token = syntax[at];
    if (token.is_identifier() && is_only_a_cpp_keyword(token.text)) {
      syntax.replace(at, "__user_" + token.text);
    }
  }
  return std::move(syntax).edited();
}

Syntax rewrite_declarations(Syntax syntax, const std::vector<Signature>& kernels) {
  for (std::size_t at = 0; at < syntax.size(); ++at) {
    const Token& token = syntax[at];
    if (token.is_identifier()) rewrite_word(syntax, at);
    if (token.kind == TokenKind::pragma && !token.text.starts_with("unroll")) {
      syntax.replace(at, token.text == "nounroll" ? "#pragma unroll 1" : "");
    }
  }
  // These replace whole phrases, and so come after the words in them.
  for (std::size_t at = 0; at < syntax.size(); ++at) {
    if (is_attribute(syntax[at])) rewrite_attribute(syntax, at);
    if (syntax[at] == "enum") rewrite_enum(syntax, at);
    if (syntax[at] == "void") rewrite_void_pointer(syntax, at);
  }
  const Outline outline(syntax);
  for (const Function& function : outline.functions) {
    rewrite_local_variables(syntax, function.body);
    const auto signature = std::find_if(
        kernels.begin(), kernels.end(),
        [&](const Signature& kernel) { return placeholder(kernel.name) == function.name; });
    if (signature != kernels.end()) rewrite_kernel(syntax, function, *signature);
  }
  return std::move(syntax).edited();
}

}  // namespace stoker::language
