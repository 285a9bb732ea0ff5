// The Writer's expressions. Each is written so that it can be an operand of any C++ operator.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "language/c/builder.hpp"
#include "language/c/built_in_functions.hpp"
#include "language/cuda/writer.hpp"
#include "language/expression.hpp"

namespace stoker::language::cuda {
namespace {

/// Whether a place must be copied word by word. C++ cannot copy a volatile struct.
bool needs_words(const c::Type& type) {
  const bool is_volatile = type.qualifiers.is_volatile && (type.is_vector() || type.is_record());
  return bytes_of(type) != 0 && (is_misaligned(type) || is_volatile);
}

/// The type of those words.
std::string word_type(const c::Type& type) {
  const std::size_t bytes = std::min({alignment_of(type), natural_alignment(type), 8UL});
  return fmt::format("{}, {}", name_of(c::integer_of(bytes, false)), type.qualifiers.is_volatile);
}

}  // namespace

std::string Writer::expression(c::Operand node) {
  using Kind = c::Expression::Kind;
  const std::vector<c::Operand>& operands = node->operands;
  switch (node->kind) {
    case Kind::constant:
      return constant(node->type, *node->constant);
    case Kind::variable:
      return variable(*node->variable);
    case Kind::dereference:
      return "(*" + expression(operands[0]) + ")";
    case Kind::member:
      return member(*node);
    case Kind::lane:
      return lane(*node);
    case Kind::swizzle:
      return swizzle(*node);
    case Kind::load:
      return load(operands[0]);
    case Kind::address:
      return "((" + type(node->type) + ")&" + expression(operands[0]) + ")";
    case Kind::convert:
      if (node->type.is_vector())
        return lanewise(*node, "splat", [](const Texts& from) { return from[0]; }) + "(" +
               exactly(operands[0]) + ")";
      return "((" + type(node->type) + ")" + expression(operands[0]) + ")";
    case Kind::unary:
    case Kind::binary:
      return operation(*node);
    case Kind::conditional:
      return "(" + expression(operands[0]) + " ? " + expression(operands[1]) + " : " +
             expression(operands[2]) + ")";
    case Kind::assign:
      return store(operands[0], operands[1]);
    case Kind::clear:
      return "__clear(&" + expression(operands[0]) + ", " +
             std::to_string(bytes_of(operands[0]->type)) + ")";
    case Kind::sequence: {
      std::string text;
      for (const c::Operand step : operands) text += (text.empty() ? "(" : ", ") + expression(step);
      return text + ")";
    }
    case Kind::vector:
      return fmt::format("{}{{{{{}}}}}", type(node->type), fmt::join(each_exactly(operands), ", "));
    case Kind::call:
      return call(*node);
    case Kind::built_in:
      return built_in(*node);
    case Kind::block:
      break;
  }
  return statement_expression(*node);
}

std::string Writer::exactly(c::Operand node) {
  if (!node->type.is_scalar() && !node->type.is_pointer()) return expression(node);
  return "(" + type(node->type) + ")" + expression(node);
}

Writer::Texts Writer::each_exactly(const std::vector<c::Operand>& nodes) {
  Texts texts;
  for (const c::Operand node : nodes) texts.push_back(exactly(node));
  return texts;
}

std::string Writer::variable(const c::Variable& named) {
  if (named.storage == c::Variable::Storage::program)
    return fmt::format("(*({}*)&{})", type(named.type), use_program_variable(named));
  if (named.storage == c::Variable::Storage::temporary) temporaries_.emplace(named.id, &named);
  return numbered(named.name, 'v', named.id);
}

std::string Writer::member(const c::Expression& node) {
  const c::Type& whole = node.operands[0]->type;
  const c::Member& picked = whole.record->members[node.picks[0]];
  const std::string object = expression(node.operands[0]);
  if (!is_misaligned(whole) && is_plain_member(*whole.record, picked))
    return object + "." + numbered(picked.name, 'm', node.picks[0]);
  return fmt::format("(*({}*)((char*)&{} + {}))", type(node.type), object, picked.offset);
}

std::string Writer::lane(const c::Expression& node) {
  const c::Operand vector = node.operands[0];
  const std::string index = exactly(node.operands[1]);
  if (!is_misaligned(vector->type)) return expression(vector) + ".at[" + index + "]";
  return fmt::format("(({}*)&{})[{}]", type(node.type), expression(vector), index);
}

std::string Writer::load(c::Operand place) {
  const c::Type& of = place->type;
  std::string text = expression(place);
  if (needs_words(of)) return fmt::format("__load<{}, {}>(&{})", type(of), word_type(of), text);
  if (!of.qualifiers.is_volatile || of.is_record()) return text;
  return fmt::format("(({0})*({0} volatile*)&{1})", type(of), text);
}

/// In C++ an assignment gives the place, which may change before it is read. The cast gives the
/// value.
std::string Writer::store(c::Operand place, c::Operand source) {
  const c::Type& of = place->type;
  const std::string target = expression(place);
  const std::string value = expression(source);
  if (!needs_words(of) && (!of.qualifiers.is_volatile || of.is_record()))
    return fmt::format("(({})({} = {}))", type(of), target, value);
  if (!needs_words(of))
    return fmt::format("__store_volatile<{}>(&{}, {})", type(of), target, value);
  return fmt::format("__store<{}, {}>(&{}, {})", type(of), word_type(of), target, value);
}

std::string Writer::operation(const c::Expression& node) {
  using Kind = c::Expression::Kind;
  if (node.kind == Kind::unary) {
    const std::string name = node.type.is_vector() ? vector_operation(node) : node.operation;
    return "(" + name + "(" + expression(node.operands[0]) + "))";
  }
  // A sum of thousands of terms is a chain of left operands. It is written without recursion, and
  // without a bracket for each term.
  std::vector<const c::Expression*> chain{&node};
  while (chain.back()->operands[0]->kind == Kind::binary)
    chain.push_back(chain.back()->operands[0]);
  std::string text = expression(chain.back()->operands[0]);
  int precedence = 0;
  for (auto next = chain.rbegin(); next != chain.rend(); ++next) {
    const c::Expression& link = **next;
    const std::string right = expression(link.operands[1]);
    const std::string name = link.type.is_vector() ? vector_operation(link) : "";
    if (link.type.is_vector() && c::is_comparison(link.operation)) {
      text = fmt::format("{}({}, {})", name, text, right);
      precedence = 0;
      continue;
    }
    const int own = binary_precedence(link.operation);
    if (precedence != 0 && precedence != own) text = fmt::format("({})", text);
    text += " " + link.operation + " " + right;
    precedence = own;
  }
  return "(" + text + ")";
}

std::string Writer::call(const c::Expression& node) {
  const c::Function& callee = *node.function;
  if (callee.body == nullptr)
    fail(node.where, fmt::format("the function {} is declared, but never defined", callee.name));
  if (called_.insert(&callee).second) functions_to_write_.push_back(&callee);
  Texts arguments = each_exactly(node.operands);
  if (asking_position_.contains(&callee)) arguments.emplace_back("__stoker_at");
  return fmt::format("{}({})", numbered(callee.name, 'f', callee.id), fmt::join(arguments, ", "));
}

std::string Writer::built_in(const c::Expression& node) {
  const std::string& name = node.operation;
  source_.library_names.insert(name);
  Texts arguments = each_exactly(node.operands);
  std::string function = name;
  if (name == "printf") {
    arguments.insert(arguments.begin(), quote(node.variant));
  } else if (c::asks_position(name)) {
    function = "__stoker_" + name;
    arguments.emplace_back("__stoker_at");
  } else if (!node.variant.empty()) {
    const c::Type result = node.is_lanewise ? c::number(node.type.scalar) : node.type;
    function = fmt::format("{}<{}, __{}>", name, type(result), node.variant);
  }
  if (node.is_lanewise && node.type.is_vector()) {
    // The library's tests give a bool, and a vector's true is -1.
    const bool is_test = name.starts_with("is") || name == "signbit";
    function = lanewise(node, name + "_" + node.variant, [&](const Texts& lanes) {
      return fmt::format("{}{}({})", is_test ? "-(int)(bool)" : "", function,
                         fmt::join(lanes, ", "));
    });
  }
  const std::string text = fmt::format("{}({})", function, fmt::join(arguments, ", "));
  return node.type.is_scalar() ? "((" + type(node.type) + ")" + text + ")" : text;
}

std::string Writer::statement_expression(const c::Expression& node) {
  std::string outer = std::exchange(body_, "");
  const Location outer_line = line_;
  for (const c::Statement* child : node.block->children) statement(*child);
  const std::string value = expression(node.operands[0]);
  mark_line(outer_line);
  const std::string inner = std::exchange(body_, std::move(outer));
  return fmt::format("[&]() -> {} {{{} return {}; }}()", type(node.type), inner, value);
}

}  // namespace stoker::language::cuda
