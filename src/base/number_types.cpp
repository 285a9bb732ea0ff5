#include <array>

#include "stoker/numbers.hpp"

namespace stoker {
namespace {

struct TypeFacts {
  std::string_view name;
  std::size_t bytes;
};

/// In the order of NumberType.
constexpr std::array<TypeFacts, 11> kTypes{{{"int8", 1},
                                            {"uint8", 1},
                                            {"int16", 2},
                                            {"uint16", 2},
                                            {"int32", 4},
                                            {"uint32", 4},
                                            {"int64", 8},
                                            {"uint64", 8},
                                            {"float16", 2},
                                            {"float32", 4},
                                            {"float64", 8}}};

}  // namespace

std::string_view to_string(NumberType type) {
  return kTypes.at(static_cast<std::size_t>(type)).name;
}

std::size_t size_of(NumberType type) { return kTypes.at(static_cast<std::size_t>(type)).bytes; }

}  // namespace stoker
