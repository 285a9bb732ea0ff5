#include "algorithm/conversion.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <limits>

namespace stoker::algorithm {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64);

/// Calls `visit` with a zero of the type.
template <class Visit>
auto with_type(NumberType type, const Visit& visit) {
  using enum NumberType;
  if (type == int8) return visit(std::int8_t{});
  if (type == uint8) return visit(std::uint8_t{});
  if (type == int16) return visit(std::int16_t{});
  if (type == uint16) return visit(std::uint16_t{});
  if (type == int32) return visit(std::int32_t{});
  if (type == uint32) return visit(std::uint32_t{});
  if (type == int64) return visit(std::int64_t{});
  if (type == uint64) return visit(std::uint64_t{});
  return type == float64 ? visit(double{}) : visit(float{});
}

}  // namespace

long double value_of(Number number) {
  return with_type(number.type(), [&](auto value) {
    std::memcpy(&value, number.data(), sizeof value);
    return static_cast<long double>(value);
  });
}

Number number_of(long double value, NumberType type) {
  return with_type(type, [&]<class T>(T) { return Number(static_cast<T>(value)); });
}

long double lowest_of(NumberType type) {
  if (is_floating(type)) return -HUGE_VALL;
  return is_signed(type) ? -highest_of(type) - 1 : 0;
}

long double highest_of(NumberType type) {
  if (is_floating(type)) return HUGE_VALL;
  return std::ldexp(1.0L, static_cast<int>(8 * size_of(type)) - (is_signed(type) ? 1 : 0)) - 1;
}

Number converted(const Call& call, std::string_view name, Number number, NumberType type) {
  if (number.type() == NumberType::float16)
    call.refuse(fmt::format("`{}` is a float16; give it as a float", name));
  const long double value = value_of(number);
  const bool fits =
      value == std::trunc(value) && value >= lowest_of(type) && value <= highest_of(type);
  if (!is_floating(type) && !fits)
    call.refuse(fmt::format("`{}` is {}, which {} cannot hold", name, value, to_string(type)));
  return number_of(value, type);
}

void require_holds(const Call& call, const Named& buffer, std::size_t largest) {
  const NumberType type = buffer.numbers.type();
  if (!is_floating(type) && static_cast<long double>(largest) <= highest_of(type)) return;
  call.refuse(fmt::format("`{}` is {}, and must be of an integer type that can hold {}",
                          buffer.name, to_string(type), largest));
}

std::string literal_of(Number number) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, number.data(), size_of(number.type()));
  return fmt::format("as_{}(({}){:#x}UL)", kernel_type(number.type()),
                     kernel_type(unsigned_type(size_of(number.type()))), bits);
}

}  // namespace stoker::algorithm
