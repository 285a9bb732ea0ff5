#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "stoker/untyped.hpp"

namespace stoker {
namespace {

/// One number of an OpenCL C scalar type.
detail::Numbers number_of_type(const std::string& scalar_type) {
  using Kind = detail::Numbers::Kind;
  using Entry = std::pair<std::string_view, detail::Numbers>;
  static constexpr std::array<Entry, 11> kTypes{{{"char", {Kind::signed_integer, 1}},
                                                 {"short", {Kind::signed_integer, 2}},
                                                 {"int", {Kind::signed_integer, 4}},
                                                 {"long", {Kind::signed_integer, 8}},
                                                 {"uchar", {Kind::unsigned_integer, 1}},
                                                 {"ushort", {Kind::unsigned_integer, 2}},
                                                 {"uint", {Kind::unsigned_integer, 4}},
                                                 {"ulong", {Kind::unsigned_integer, 8}},
                                                 {"half", {Kind::floating, 2}},
                                                 {"float", {Kind::floating, 4}},
                                                 {"double", {Kind::floating, 8}}}};
  const auto* const found = std::ranges::find(kTypes, scalar_type, &Entry::first);
  if (found == kTypes.end())
    throw InvalidArgument(fmt::format("'{}' is not a scalar type of OpenCL C", scalar_type));
  return found->second;
}

}  // namespace

Checked untyped::checked(const View<char>& bytes, std::size_t element_bytes,
                         std::span<const Field> fields) {
  if (element_bytes == 0 || bytes.size() % element_bytes != 0) {
    throw InvalidArgument(fmt::format("{} bytes are not a whole number of elements of {} bytes",
                                      bytes.size(), element_bytes));
  }
  Checked buffer(bytes);
  buffer.layout = {element_bytes, {}};
  for (const Field& field : fields) {
    detail::Numbers numbers = number_of_type(field.scalar_type);
    if (field.offset > element_bytes ||
        field.count > (element_bytes - field.offset) / numbers.bytes) {
      throw InvalidArgument(fmt::format("the field at byte {} does not fit an element of {} bytes",
                                        field.offset, element_bytes));
    }
    numbers.count = field.count;
    numbers.offset = field.offset;
    buffer.layout.fields.push_back(numbers);
  }
  return buffer;
}

}  // namespace stoker
