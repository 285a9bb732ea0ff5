#pragma once

#include <string_view>

#include "stoker/numbers.hpp"
#include "stoker/queue.hpp"

namespace stoker::algorithm {

/// The type's name in a kernel, such as `ushort`.
std::string_view kernel_type(NumberType type);
bool is_floating(NumberType type);
/// True of the floating-point types too.
bool is_signed(NumberType type);
/// The unsigned integer of so many bytes.
NumberType unsigned_type(std::size_t bytes);

/// A kernel's `global T*` argument, for T of the numbers' type.
inline Argument argument(const Numbers& numbers) { return numbers.bytes(); }
inline Argument argument(const Number& number) {
  return Argument::from_bytes(number.data(), size_of(number.type()));
}

/// Numbers from the pool, not initialised, that last as long as one call of an algorithm.
class Temporary {
 public:
  Temporary(const Queue& queue, NumberType type, std::size_t count);

  [[nodiscard]] Numbers numbers() const { return {bytes_, type_}; }

 private:
  Buffer<char> bytes_;
  NumberType type_;
};

}  // namespace stoker::algorithm
