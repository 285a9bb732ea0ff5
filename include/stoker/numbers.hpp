#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

#include "stoker/buffer.hpp"
#include "stoker/detail/access.hpp"

namespace stoker {

/// The types of element that the algorithms know, by NumPy's names.
enum class NumberType {
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  float32,
  float64,
};

/// NumPy's name for the type, such as `float32`.
STOKER_API std::string_view to_string(NumberType type);
/// The bytes in one number of the type.
STOKER_API std::size_t size_of(NumberType type);

/// The bits of an IEEE 754 float of half precision. Stoker does no arithmetic on one on the host.
struct Half {
  std::uint16_t bits;
};

/// The C++ types that have a NumberType.
template <class T>
concept Numeric = std::is_same_v<T, Half> ||
    (std::is_arithmetic_v<T> && sizeof(T) <= 8 && !std::is_same_v<T, bool>);

/// The NumberType of a C++ type.
template <Numeric T>
constexpr NumberType number_type_of() {
  using enum NumberType;
  if (std::is_same_v<T, Half>) return float16;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? float32 : float64;
  if (sizeof(T) == 1) return std::is_signed_v<T> ? int8 : uint8;
  if (sizeof(T) == 2) return std::is_signed_v<T> ? int16 : uint16;
  if (sizeof(T) == 4) return std::is_signed_v<T> ? int32 : uint32;
  return std::is_signed_v<T> ? int64 : uint64;
}

/// A view of numbers whose type is known at run time. Any device View or Buffer of numbers converts
/// to one. It does not keep the memory of a temporary buffer past the call that it is given to.
class STOKER_API Numbers {
 public:
  template <Numeric T>
  Numbers(const View<T>& view)  // NOLINT(google-explicit-constructor): passed as a plain buffer
      : bytes_(detail::Access::memory(view)), type_(number_type_of<T>()) {}
  /// Throws InvalidArgument unless the bytes are whole numbers, at a multiple of their size.
  Numbers(const View<char>& bytes, NumberType type);

  /// The type of its elements.
  [[nodiscard]] NumberType type() const { return type_; }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const { return bytes_.size() / size_of(type_); }
  /// The same memory, as bytes.
  [[nodiscard]] const View<char>& bytes() const { return bytes_; }
  /// The `count` elements from `first` on.
  [[nodiscard]] Numbers slice(std::size_t first, std::size_t count) const;

 private:
  View<char> bytes_;
  NumberType type_;
};

/// One number on the host, with its type.
class Number {
 public:
  template <Numeric T>
  Number(T value) : type_(number_type_of<T>()) {  // NOLINT(google-explicit-constructor)
    std::memcpy(&bits_, &value, sizeof value);
  }
  /// `value` points to one number of that type.
  Number(const void* value, NumberType type) : type_(type) {
    std::memcpy(&bits_, value, size_of(type));
  }

  /// The type that it was made with.
  [[nodiscard]] NumberType type() const { return type_; }
  /// The address of its bytes.
  [[nodiscard]] const void* data() const { return &bits_; }

 private:
  std::uint64_t bits_ = 0;
  NumberType type_;
};

}  // namespace stoker
