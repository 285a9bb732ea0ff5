#include "algorithm/numbers.hpp"

#include <fmt/core.h>

#include <array>

namespace stoker {
namespace {

struct TypeFacts {
  std::string_view name;
  std::string_view in_kernels;
  std::size_t bytes;
};

/// In the order of NumberType.
constexpr std::array<TypeFacts, 11> kTypes{{{"int8", "char", 1},
                                            {"uint8", "uchar", 1},
                                            {"int16", "short", 2},
                                            {"uint16", "ushort", 2},
                                            {"int32", "int", 4},
                                            {"uint32", "uint", 4},
                                            {"int64", "long", 8},
                                            {"uint64", "ulong", 8},
                                            {"float16", "half", 2},
                                            {"float32", "float", 4},
                                            {"float64", "double", 8}}};

const TypeFacts& facts_of(NumberType type) { return kTypes.at(static_cast<std::size_t>(type)); }

}  // namespace

std::string_view to_string(NumberType type) { return facts_of(type).name; }
std::size_t size_of(NumberType type) { return facts_of(type).bytes; }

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

std::string_view kernel_type(NumberType type) { return facts_of(type).in_kernels; }
bool is_floating(NumberType type) { return to_string(type).starts_with('f'); }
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
