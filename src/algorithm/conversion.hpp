#pragma once

#include <string>
#include <string_view>

#include "algorithm/call.hpp"

/// Numbers on the host. A long double holds every value of every NumberType exactly.
namespace stoker::algorithm {

/// Not for a float16.
long double value_of(Number number);
/// For an integer type, `value` must be one of its values. Not for float16.
Number number_of(long double value, NumberType type);

/// The ends of the type's range, which for a float are the infinities.
long double lowest_of(NumberType type);
long double highest_of(NumberType type);

/// The caller's number, rounded if `type` is a float. For an integer it must fit exactly.
Number converted(const Call& call, std::string_view name, Number number, NumberType type);
/// The buffer is of an integer type that can hold `largest`.
void require_holds(const Call& call, const Named& buffer, std::size_t largest);

/// A kernel's text for exactly this number.
std::string literal_of(Number number);

/// The type that a kernel computes with for elements of this type.
inline NumberType computed_as(NumberType type) {
  return type == NumberType::float16 ? NumberType::float32 : type;
}
/// The type that a kernel loads and stores such elements as.
inline std::string_view stored_type(NumberType type) {
  return type == NumberType::float16 ? "ushort" : kernel_type(type);
}
/// The same elements as unsigned integers, for work that only moves them.
inline Numbers bits_of(const Numbers& numbers) {
  return {numbers.bytes(), unsigned_type(size_of(numbers.type()))};
}

}  // namespace stoker::algorithm
