#include "element_type.hpp"

#include <array>

namespace stoker::cli {
namespace {

constexpr std::array<ElementType, 14> kTypes{{
    {"int8", "i1", "char", 1},
    {"uint8", "u1", "uchar", 1},
    {"int16", "i2", "short", 2},
    {"uint16", "u2", "ushort", 2},
    {"int32", "i4", "int", 4},
    {"uint32", "u4", "uint", 4},
    {"int64", "i8", "long", 8},
    {"uint64", "u8", "ulong", 8},
    {"float16", "f2", "half", 2},
    {"float32", "f4", "float", 4},
    {"float64", "f8", "double", 8},
    {"complex64", "c8", "float", 8},
    {"complex128", "c16", "double", 16},
    {"bool", "b1", "uchar", 1},
}};

}  // namespace

std::optional<ElementType> element_type(std::string_view name) {
  for (const ElementType& type : kTypes) {
    if (name == type.name || name == type.code || name == type.scalar) return type;
  }
  return std::nullopt;
}

std::string element_type_names() {
  std::string names;
  for (const ElementType& type : kTypes) names.append(names.empty() ? "" : ", ").append(type.name);
  return names;
}

}  // namespace stoker::cli
