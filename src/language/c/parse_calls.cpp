// The Parser's calls, and the forms that look like calls.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "language/c/built_in_functions.hpp"
#include "language/c/parser.hpp"
#include "language/c/printf.hpp"

namespace stoker::language::c {
namespace {

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

[[noreturn]] void reject_unknown_function(const Token& name) {
  if (starts_with_any(name.text, {"convert_half", "read_imageh", "write_imageh"}))
    throw Unsupported(name.where, name.text + " needs cl_khr_fp16");
  if (starts_with_any(name.text,
                      {"sub_group_", "get_sub_group_", "work_group_", "intel_", "amd_",
                       "atomic_fetch_", "atomic_load", "atomic_store", "get_image_num_"})) {
    throw Unsupported(name.where, name.text + " is not part of OpenCL C 1.2");
  }
  fail(name.where, fmt::format("the function {} is not declared", name.text));
}

std::string types_of(const std::vector<Operand>& values) {
  std::vector<std::string> names;
  for (const Operand value : values) names.push_back(describe(value->type));
  return fmt::format("({})", fmt::join(names, ", "));
}

Candidate candidate_for(const Function& function) {
  Candidate candidate{*function.type.target, {}, &function};
  for (const FunctionParameter& parameter : function.parameters())
    candidate.parameters.push_back(parameter.variable->type);
  return candidate;
}

}  // namespace

Operand Parser::call(const Token& name) {
  if (const Operand special = special_form(name.text)) return special;
  std::vector<Operand> values = arguments();
  if (name == "printf") return call_printf(builder_, values);
  if (name.text.starts_with("as_") && !functions_.contains(name.text) && values.size() == 1) {
    if (const auto type = predefined_type(name.text.substr(3)))
      return reinterpret(values[0], *type);
  }
  return call_overload(name, std::move(values));
}

Operand Parser::call_overload(const Token& name, std::vector<Operand> values) {
  std::vector<Candidate> candidates = built_in_overloads(name.text, values);
  const bool is_built_in = !candidates.empty();
  for (auto [known, last] = functions_.equal_range(name.text); known != last; ++known) {
    const Function& function = *known->second;
    // A kernel may have the name of a built-in, and a prototype may repeat a built-in's.
    if (!is_built_in || (function.body_tokens && !function.is_kernel) ||
        (!function.is_kernel && !function.is_overloadable)) {
      candidates.push_back(candidate_for(function));
    }
  }
  if (candidates.empty()) reject_unknown_function(name);

  // With one function to call, an argument is converted as in any assignment.
  const bool is_plain = candidates.size() == 1 && candidates[0].parameters.size() == values.size();
  const auto best = is_plain ? std::vector<const Candidate*>{candidates.data()}
                             : best_overloads(candidates, values);
  if (best.size() != 1) {
    for (const Operand value : values) builder_.require_arithmetic(value->type);
    language::fail(name.where,
                   fmt::format("{} form of {} takes {}", best.empty() ? "no" : "more than one",
                               name.text, types_of(values)));
  }
  const Candidate& chosen = *best[0];
  for (std::size_t at = 0; at < values.size(); ++at)
    values[at] = builder_.convert(values[at], chosen.parameters[at]);
  if (chosen.function != nullptr && chosen.function->unavailable)
    fail(fmt::format("{} is unavailable: {}", name.text, *chosen.function->unavailable));
  if (!chosen.result.is_void() && !is_complete(chosen.result))
    fail(fmt::format("{} returns {}, which is not defined", name.text, describe(chosen.result)));
  if (function_ != nullptr && chosen.function != nullptr)
    function_->callees.insert(chosen.function);
  if (function_ != nullptr) function_->asks_position |= asks_position(chosen.operation);

  const bool takes_pointer = std::ranges::any_of(chosen.parameters, &Type::is_pointer);
  return builder_.add(
      {.kind = chosen.function != nullptr ? Expression::Kind::call : Expression::Kind::built_in,
       .type = chosen.result,
       .operands = std::move(values),
       .operation = chosen.operation,
       .variant = chosen.variant,
       .is_lanewise = chosen.is_lanewise,
       .function = chosen.function,
       .has_effects = chosen.function != nullptr || takes_pointer || chosen.result.is_void()});
}

Operand Parser::reinterpret(Operand value, const Type& to) {
  const Type& from = value->type;
  if (!to.is_number() || !(from.is_number() || from.is_pointer()) ||
      bytes_of(from) != bytes_of(to)) {
    fail(fmt::format("cannot read the {} bytes of {} as {}", bytes_of(from), describe(from),
                     describe(to)));
  }
  return builder_.add({.kind = Expression::Kind::built_in,
                       .type = unqualified(to),
                       .operands = {value},
                       .operation = "as_type",
                       .variant = "usual"});
}

Operand Parser::special_form(const std::string& name) {
  if (name == "_Generic") return generic_selection();
  if (name == "__builtin_offsetof") return offset_of();
  if (one_of(name, {"__builtin_unreachable", "__builtin_assume", "__builtin_prefetch"})) {
    arguments();
    return builder_.cast(builder_.integer(0), {});
  }
  if (!one_of(name, {"__builtin_expect", "__builtin_astype", "__builtin_choose_expr",
                     "__builtin_types_compatible_p"})) {
    return nullptr;
  }
  cursor_.expect("(");
  Operand result = nullptr;
  if (name == "__builtin_types_compatible_p") {
    const Type first = type_name();
    cursor_.expect(",");
    result = builder_.integer(same_type(first, type_name()));
  } else {
    const Operand first = builder_.value(assignment());
    cursor_.expect(",");
    if (name == "__builtin_astype") {
      result = reinterpret(first, type_name());
    } else if (name == "__builtin_expect") {
      result = builder_.convert(first, number(Scalar::i64));
      assignment();
    } else {
      const Operand yes = assignment();
      cursor_.expect(",");
      const Operand no = assignment();
      result = builder_.integer_constant(first) != 0 ? yes : no;
    }
  }
  cursor_.expect(")");
  return result;
}

Operand Parser::generic_selection() {
  cursor_.expect("(");
  const Type type = builder_.value(assignment())->type;
  Operand chosen = nullptr;
  Operand otherwise = nullptr;
  while (cursor_.accept(",")) {
    const bool is_default = cursor_.accept("default");
    const Type offered = is_default ? Type{} : type_name();
    cursor_.expect(":");
    const Operand value = assignment();
    if (is_default) otherwise = value;
    if (is_default || offered.qualifiers.is_const || !same_type(offered, type)) continue;
    // The front end holds `char` and `signed char` for one type, and an enum for its integer.
    if (chosen != nullptr) fail(fmt::format("_Generic has two forms for {}", describe(type)));
    chosen = value;
  }
  cursor_.expect(")");
  if (chosen == nullptr && otherwise == nullptr)
    fail(fmt::format("_Generic has no form for {}", describe(type)));
  return chosen != nullptr ? chosen : otherwise;
}

Operand Parser::offset_of() {
  cursor_.expect("(");
  const Operand at_zero = builder_.dereference(builder_.zero(pointer_to(type_name())));
  cursor_.expect(",");
  const Operand place = postfix(builder_.member(at_zero, cursor_.take_identifier().text));
  cursor_.expect(")");
  return builder_.convert(builder_.address(place), number(Scalar::u64));
}

}  // namespace stoker::language::c
