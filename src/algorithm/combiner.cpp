#include "algorithm/combiner.hpp"

#include <array>
#include <cmath>

#include "algorithm/conversion.hpp"

namespace stoker::algorithm {

Combiner Combiner::sum(NumberType type) {
  // Unsigned arithmetic wraps, where signed arithmetic would be undefined.
  const char* code = is_floating(type)    ? "operand0 + operand1"
                     : size_of(type) == 8 ? "(ulong)operand0 + (ulong)operand1"
                                          : "(uint)operand0 + (uint)operand1";
  return {code, number_of(0, type)};
}

Combiner Combiner::extreme(NumberType type, bool is_minimum, bool finds_position) {
  std::string later_wins = is_minimum ? "operand1 < operand0" : "operand1 > operand0";
  if (is_floating(type))
    later_wins = fmt::format("({}) | (operand1 != operand1 & operand0 == operand0)", later_wins);
  return {finds_position ? later_wins : later_wins + " ? operand1 : operand0",
          number_of(is_minimum ? highest_of(type) : lowest_of(type), type), finds_position};
}

Combiner Combiner::from(const Call& call, const Operator& users, NumberType type) {
  std::shared_ptr<const Formula> formula;
  try {
    const std::array<Symbol, 2> symbols{{{"a", type, false}, {"b", type, false}}};
    formula = read_formula(users.expression, symbols, false);
  } catch (const InvalidArgument& error) {
    call.refuse(fmt::format("the operator is wrong {}", error.what()));
  }
  if (is_floating(formula->type) && !is_floating(type)) {
    call.refuse(fmt::format("the operator `{}` gives a float, but the result is {}",
                            users.expression, to_string(type)));
  }
  return {formula->code, converted(call, "identity", users.identity, type)};
}

void Combiner::define_in(KernelSource& source) const {
  source.define("OPERATOR", "(" + code + ")")
      .define("IDENTITY", literal_of(identity))
      .define("OUTPUT", finds_position ? NumberType::int64 : type())
      .define("ORDER_IS_FREE", !is_floating(type()) && !finds_position);
  if (finds_position) {
    source.define("FINDS_POSITION", true);
  } else if (is_floating(type())) {
    source.define("CANONICAL_NAN", literal_of(number_of(NAN, type())));
  }
}

void require_result_type(const Call& call, const Input& values, const Named& out) {
  call.require_present(out);
  const NumberType type = out.numbers.type();
  if (type == NumberType::float16)
    call.refuse(
        fmt::format("`{}` is float16; the results of float16 values are float32", out.name));
  call.require_computable(out.name, type);
  if (is_floating(values.type()) && !is_floating(type)) {
    call.refuse(fmt::format("the values are {}, so `{}` cannot be {}", to_string(values.type()),
                            out.name, to_string(type)));
  }
}

}  // namespace stoker::algorithm
