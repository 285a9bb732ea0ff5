// The Writer's operations on vectors. Each becomes a small function that spells out every lane:
// NVRTC compiles that faster than a template with a loop.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "language/c/builder.hpp"
#include "language/cuda/writer.hpp"

namespace stoker::language::cuda {

std::string Writer::helper(const c::Expression& node, const std::string& name, const Texts& lanes) {
  Texts parameters;
  for (const c::Operand operand : node.operands)
    parameters.push_back(fmt::format("{} p{}", type(operand->type), parameters.size()));
  const std::string lane_type = type(c::number(node.type.scalar));
  source_.helpers.insert(fmt::format("inline {0} {1}({2}) {{ return {{{{({3})({4})}}}}; }}\n",
                                     type(node.type), name, fmt::join(parameters, ", "), lane_type,
                                     fmt::join(lanes, "), (" + lane_type + ")(")));
  return name;
}

std::string Writer::lanewise(const c::Expression& node, const std::string& name,
                             const std::function<std::string(const Texts&)>& each) {
  Texts lanes;
  for (std::size_t at = 0; at < node.type.lanes; ++at) {
    Texts operands;
    for (const c::Operand operand : node.operands) {
      const std::size_t index = operands.size();
      operands.push_back(operand->type.is_pointer()  ? fmt::format("&p{}->at[{}]", index, at)
                         : operand->type.is_vector() ? fmt::format("p{}.at[{}]", index, at)
                                                     : fmt::format("p{}", index));
    }
    lanes.push_back(each(operands));
  }
  const bool is_operator = name.starts_with("operator");
  return helper(node, is_operator ? name : fmt::format("__{}_{}", name, describe(node.type)),
                lanes);
}

/// Arithmetic becomes a C++ operator. A comparison cannot: C++ has rules for the result of `==`.
std::string Writer::vector_operation(const c::Expression& node) {
  const std::string& sign = node.operation;
  if (c::is_comparison(sign)) {
    const std::string name = fmt::format("test{:x}", fmt::join(sign, ""));
    return lanewise(node, name, [&](const Texts& lanes) {
      return fmt::format("-(int)({} {} {})", lanes[0], sign, lanes[1]);
    });
  }
  // Lanes wrap around, where a signed overflow in C++ would be undefined.
  const bool wraps = !is_real(node.type.scalar) && one_of(sign, {"+", "-", "*", "<<"});
  const char* cast = !wraps ? "" : bytes_of(node.type.scalar) == 8 ? "(ulong)" : "(uint)";
  return lanewise(node, "operator" + sign, [&](const Texts& lanes) {
    return lanes.size() == 1 ? sign + cast + lanes[0]
                             : fmt::format("{0}{1} {2} {0}{3}", cast, lanes[0], sign, lanes[1]);
  });
}

std::string Writer::swizzle(const c::Expression& node) {
  Texts lanes;
  for (const std::size_t pick : node.picks) lanes.push_back(fmt::format("p0.at[{}]", pick));
  const std::string name = fmt::format("__swizzle_{:x}", fmt::join(node.picks, ""));
  return helper(node, name, lanes) + "(" + expression(node.operands[0]) + ")";
}

}  // namespace stoker::language::cuda
