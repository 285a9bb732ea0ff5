#include "cluster/call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace stoker::cluster {
namespace {

std::string type_of(const Call& call) {
  if (call.kind == 'V') return fmt::format("{}-byte values", call.element_bytes);
  const char* whole = call.kind == 'i' ? "int" : "uint";
  return fmt::format("{}{}", call.kind == 'f' ? "float" : whole, call.element_bytes * 8);
}

std::string describe(const Call& call) {
  switch (call.operation) {
    case Operation::broadcast:
      return fmt::format("called broadcast of {} {} from rank {}", call.count, type_of(call),
                         call.root);
    case Operation::all_gather:
      return fmt::format("called all_gather of {}", type_of(call));
    case Operation::all_gather_into:
      return fmt::format("called all_gather of {} {} from each rank", call.count, type_of(call));
    case Operation::device_transport:
      return "called device_transport";
    case Operation::barrier:
      return "called barrier";
    case Operation::exit:
      return "has exited";
    default:
      constexpr std::array kNames{"sum", "min", "max"};
      return fmt::format("called {} ({}) of {} {}",
                         call.operation == Operation::all_reduce ? "all_reduce" : "reduce_scatter",
                         kNames.at(static_cast<std::size_t>(call.reduction)), call.count,
                         type_of(call));
  }
}

}  // namespace

std::string describe_disagreement(std::span<const Call> calls) {
  const auto other = std::ranges::find_if(calls, [&](const Call& it) { return it != calls[0]; });
  return fmt::format("the ranks disagree: rank 0 {}, but rank {} {}", describe(calls[0]),
                     other - calls.begin(), describe(*other));
}

}  // namespace stoker::cluster
