#include "language/c/printf.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace stoker::language::c {
namespace {

/// What follows a `%`.
struct Conversion {
  std::string_view style;  ///< flags, width and precision
  std::size_t lanes;
  std::string_view length;
  char letter;
};

Conversion take_conversion(const Builder& builder, std::string_view& format) {
  const auto take_all = [&](std::string_view letters) {
    const std::string_view run = format.substr(0, format.find_first_not_of(letters));
    format.remove_prefix(run.size());
    return run;
  };
  Conversion conversion{take_all("-+ #.0123456789"), 1, "", 0};
  if (!take_all("v").empty())
    conversion.lanes = parse_number<std::size_t>(take_all("0123456789")).value_or(0);
  conversion.length = take_all("hlz");
  if (format.find_first_of("diouxXfFeEgGaAcsp%") != 0)
    builder.fail("this printf format has a conversion that OpenCL C lacks");
  conversion.letter = format[0];
  format.remove_prefix(1);
  return conversion;
}

/// One lane, in the type that `%l` or no length at all reads.
Operand printable(Builder& builder, const Conversion& conversion, Operand value) {
  const std::string_view letter(&conversion.letter, 1);
  if (one_of(letter, {"s", "p"})) {
    if (!value->type.is_pointer()) builder.fail("printf needs a pointer for %s and %p");
    return value;
  }
  if (!one_of(letter, {"d", "i", "o", "u", "x", "X", "c"}))
    return builder.convert(value, number(Scalar::f64));
  const std::size_t bytes = conversion.length == "hh"               ? 1
                            : conversion.length == "h"              ? 2
                            : one_of(conversion.length, {"", "hl"}) ? 4
                                                                    : 8;
  const Scalar scalar = integer_of(bytes, one_of(letter, {"d", "i"}));
  return builder.unary("+", builder.convert(value, number(scalar)));
}

}  // namespace

Operand call_printf(Builder& builder, std::span<const Operand> arguments) {
  // CUDA's limit for one call.
  constexpr std::size_t kMaxValues = 32;
  const std::optional<Constant> start = arguments.empty() ? std::nullopt : arguments[0]->constant;
  if (!start || start->base == nullptr || start->lanes[0] >= start->base->bytes.size())
    builder.fail("the format of printf must be a string constant");
  std::string_view format = start->base->bytes.c_str() + static_cast<std::size_t>(start->lanes[0]);

  std::vector<Operand> steps;
  std::vector<Operand> values;
  for (const Operand argument : arguments.subspan(1))
    values.push_back(builder.saved(argument, steps));
  const Expression empty_call{.kind = Expression::Kind::built_in,
                              .type = number(Scalar::i32),
                              .operation = "printf",
                              .has_effects = true};
  Expression call = empty_call;
  for (auto value = values.begin(); !format.empty();) {
    const char letter = format[0];
    format.remove_prefix(1);
    if (letter != '%') {
      call.variant += letter;
      continue;
    }
    const Conversion conversion = take_conversion(builder, format);
    if (conversion.letter == '%') {
      call.variant += "%%";
      continue;
    }
    if (value == values.end() || (*value)->type.lanes != conversion.lanes)
      builder.fail("the arguments of printf do not match its format");
    if (call.operands.size() + conversion.lanes > kMaxValues)
      steps.push_back(builder.add(std::exchange(call, empty_call)));
    for (std::size_t at = 0; at < conversion.lanes; ++at) {
      const Operand lane =
          conversion.lanes == 1 ? *value : builder.lane(*value, builder.integer(at));
      const Type& type = call.operands.emplace_back(printable(builder, conversion, lane))->type;
      call.variant += (at == 0 ? "%" : ",%") + std::string(conversion.style) +
                      (type.is_integer() && bytes_of(type) == 8 ? "ll" : "") + conversion.letter;
    }
    ++value;
  }
  steps.push_back(builder.add(std::move(call)));
  // OpenCL's printf gives 0 for success.
  steps.push_back(builder.integer(0));
  return builder.sequence(std::move(steps));
}

}  // namespace stoker::language::c
