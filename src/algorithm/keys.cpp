#include "algorithm/keys.hpp"

#include "embedded/algorithm.hpp"

namespace stoker::algorithm {

std::string ordered_bits(NumberType key) {
  if (!is_signed(key)) return "x";
  const std::size_t bits = 8 * size_of(key);
  const std::string_view suffix = bits == 64 ? "UL" : "U";
  const std::uint64_t sign = std::uint64_t{1} << (bits - 1);
  if (!is_floating(key)) return fmt::format("(x ^ {:#x}{})", sign, suffix);
  const int fraction_bits = bits == 16 ? 10 : bits == 32 ? 23 : 52;
  const std::uint64_t infinity = sign - (std::uint64_t{1} << fraction_bits);
  const std::string magnitude = fmt::format("(x & {:#x}{})", sign - 1, suffix);
  return fmt::format(
      "({0} > {1:#x}{4} ? {2:#x}{4} : x & {3:#x}{4} ? {3:#x}{4} - {0} : {3:#x}{4} + x)", magnitude,
      infinity, sign | (sign - 1), sign, suffix);
}

void define_keys(KernelSource& source, NumberType key) {
  source.define("KEY", unsigned_type(size_of(key)))
      .define("ORDERED", ordered_bits(key))
      .include_first(embedded::keys_cl);
}

}  // namespace stoker::algorithm
