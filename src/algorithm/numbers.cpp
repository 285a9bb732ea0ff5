#include "algorithm/numbers.hpp"

#include <fmt/format.h>

#include <array>

namespace stoker {
Numbers::Numbers(const View<char>& bytes, NumberType type)
    : bytes_(detail::Access::memory(bytes)), type_(type) {
  const std::size_t offset = detail::Access::memory(bytes).offset;
  if (bytes.size() % size_of(type) != 0 || offset % size_of(type) != 0) {
    throw InvalidArgument(fmt::format(
        "these bytes are not whole elements of {}, at a multiple of their size", to_string(type)));
  }
}

Numbers Numbers::slice(std::size_t first, std::size_t count) const {
  return {View<char>(detail::slice(detail::Access::memory(bytes_), first, count, size_of(type_))),
          type_};
}

namespace algorithm {

std::string_view kernel_type(NumberType type) {
  // In the order of NumberType.
  constexpr std::array<std::string_view, 11> kNames{"char", "uchar", "short", "ushort",
                                                    "int",  "uint",  "long",  "ulong",
                                                    "half", "float", "double"};
  return kNames.at(static_cast<std::size_t>(type));
}

bool is_floating(NumberType type) { return type >= NumberType::float16; }
bool is_signed(NumberType type) { return !to_string(type).starts_with('u'); }

NumberType unsigned_type(std::size_t bytes) {
  if (bytes <= 2) return bytes == 1 ? NumberType::uint8 : NumberType::uint16;
  return bytes == 4 ? NumberType::uint32 : NumberType::uint64;
}

Temporary::Temporary(const Queue& queue, NumberType type, std::size_t count)
    : bytes_(detail::allocate(queue, MemoryKind::device, count, size_of(type), {}, Site::here())),
      type_(type) {}

}  // namespace algorithm
}  // namespace stoker
