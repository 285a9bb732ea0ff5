#include "language/c/type.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/text.hpp"

namespace stoker::language::c {
namespace {

constexpr std::size_t kPointerBytes = 8;

struct ScalarFacts {
  std::string_view name;
  std::size_t bytes;
  bool has_sign;
};

constexpr std::array<ScalarFacts, 14> kScalarFacts{{{"bool", 1, false},
                                                    {"char", 1, true},
                                                    {"uchar", 1, false},
                                                    {"short", 2, true},
                                                    {"ushort", 2, false},
                                                    {"int", 4, true},
                                                    {"uint", 4, false},
                                                    {"long", 8, true},
                                                    {"ulong", 8, false},
                                                    {"long long", 16, true},
                                                    {"unsigned long long", 16, false},
                                                    {"half", 2, true},
                                                    {"float", 4, true},
                                                    {"double", 8, true}}};

/// In the order of Handle.
constexpr std::array<std::string_view, 8> kHandleNames{
    "sampler_t", "image1d_t",       "image1d_array_t", "image1d_buffer_t",
    "image2d_t", "image2d_array_t", "image3d_t",       "image2d_depth_t"};

const ScalarFacts& facts_of(Scalar scalar) {
  return kScalarFacts.at(static_cast<std::size_t>(scalar));
}

Type derived(Type::Kind kind, Type target) {
  const std::uint32_t depth = depth_of(target) + 1;
  return {.kind = kind, .depth = depth, .target = std::make_shared<Type>(std::move(target))};
}

}  // namespace

std::size_t bytes_of(Scalar scalar) { return facts_of(scalar).bytes; }
std::string_view name_of(Scalar scalar) { return facts_of(scalar).name; }
bool is_signed(Scalar scalar) { return facts_of(scalar).has_sign; }

Scalar integer_of(std::size_t bytes, bool has_sign) {
  return static_cast<Scalar>(2 * std::countr_zero(bytes) + (has_sign ? 1 : 2));
}

Type number(Scalar scalar, std::size_t lanes) {
  return {.kind = Type::Kind::number, .scalar = scalar, .lanes = static_cast<std::uint8_t>(lanes)};
}

std::string_view name_of(Handle handle) {
  return kHandleNames.at(static_cast<std::size_t>(handle));
}

std::size_t axes_of(Handle image) {
  if (image == Handle::image3d) return 3;
  return image < Handle::image2d ? 1 : 2;
}

Type handle_type(Handle handle, ImageAccess access) {
  return {.kind = Type::Kind::handle, .handle = handle, .access = access};
}

Type pointer_to(Type target) { return derived(Type::Kind::pointer, std::move(target)); }

Type array_of(Type element, std::optional<std::size_t> count) {
  Type array = derived(Type::Kind::array, std::move(element));
  array.qualifiers = array.target->qualifiers;
  array.count = count;
  return array;
}

std::optional<Type> predefined_type(std::string_view name) {
  if (one_of(name, {"size_t", "uintptr_t"})) return number(Scalar::u64);
  if (one_of(name, {"ptrdiff_t", "intptr_t"})) return number(Scalar::i64);
  if (one_of(name, {"cl_mem_fence_flags", "event_t"})) return number(Scalar::u32);
  if (one_of(name, {"bool", "_Bool"})) return number(Scalar::boolean);
  if (const auto* found = std::ranges::find(kHandleNames, name); found != kHandleNames.end())
    return handle_type(static_cast<Handle>(found - kHandleNames.begin()));
  for (std::size_t index = 1; index < kScalarFacts.size(); ++index) {
    if (!name.starts_with(kScalarFacts[index].name)) continue;
    const std::string_view lanes = name.substr(kScalarFacts[index].name.size());
    if (!one_of(lanes, {"", "2", "3", "4", "8", "16"})) break;
    return number(static_cast<Scalar>(index), parse_number<std::size_t>(lanes).value_or(1));
  }
  return std::nullopt;
}

Type qualified(Type type, const Qualifiers& added) {
  Qualifiers& own = type.qualifiers;
  own.is_const |= added.is_const;
  own.is_volatile |= added.is_volatile;
  own.is_restrict |= added.is_restrict;
  if (added.space != Space::none) own.space = added.space;
  return type;
}

Type unqualified(Type type) {
  type.qualifiers = {};
  type.alignment = 0;
  return type;
}

Type part_of(const Type& whole, Type part, std::size_t offset) {
  const std::size_t guaranteed = std::size_t{1} << std::countr_zero(offset | alignment_of(whole));
  if (guaranteed < alignment_of(part)) part.alignment = static_cast<std::uint32_t>(guaranteed);
  return qualified(std::move(part), whole.qualifiers);
}

bool is_complete(const Type& type) {
  if (type.is_array()) return type.count && is_complete(*type.target);
  if (type.is_record()) return type.record->order.has_value();
  return type.is_number() || type.is_pointer();
}

std::size_t bytes_of(const Type& type) {
  if (type.is_number()) return bytes_of(type.scalar) * (type.lanes == 3 ? 4 : type.lanes);
  if (type.is_array()) return type.count.value_or(0) * bytes_of(*type.target);
  if (type.is_record()) return type.record->bytes;
  return type.is_pointer() ? kPointerBytes : 0;
}

std::size_t alignment_of(const Type& type) {
  if (type.alignment != 0) return type.alignment;
  return type.is_array() ? alignment_of(*type.target) : natural_alignment(type);
}

std::size_t natural_alignment(const Type& type) {
  if (type.is_array()) return natural_alignment(*type.target);
  return type.is_record() ? type.record->alignment : std::max<std::size_t>(bytes_of(type), 1);
}

std::uint32_t depth_of(const Type& type) {
  return type.is_record() ? type.record->depth : type.depth;
}

bool same_type(const Type& left, const Type& right) {
  if (left.kind != right.kind) return false;
  if (left.is_number()) return left.scalar == right.scalar && left.lanes == right.lanes;
  if (left.is_handle()) return left.handle == right.handle && left.access == right.access;
  if (!left.target) return left.record == right.record;
  if (left.count && right.count && left.count != right.count) return false;
  const Qualifiers& one = left.target->qualifiers;
  const Qualifiers& other = right.target->qualifiers;
  if (left.is_pointer() && (one.is_const != other.is_const || one.space != other.space ||
                            one.is_volatile != other.is_volatile)) {
    return false;
  }
  return same_type(*left.target, *right.target);
}

std::vector<std::size_t> path_to_member(const Record& record, std::string_view name) {
  for (std::size_t index = 0; index < record.members.size(); ++index) {
    const Member& member = record.members[index];
    if (member.name == name) return {index};
    if (!member.name.empty()) continue;
    std::vector<std::size_t> path = path_to_member(*member.type.record, name);
    if (path.empty()) continue;
    path.insert(path.begin(), index);
    return path;
  }
  return {};
}

std::string describe(const Type& type) {
  constexpr std::array kAccessNames{"read_only", "write_only", "read_write"};
  switch (type.kind) {
    case Type::Kind::void_type:
      return "void";
    case Type::Kind::number:
      return type.lanes == 1 ? std::string(name_of(type.scalar))
                             : fmt::format("{}{}", name_of(type.scalar), type.lanes);
    case Type::Kind::pointer:
      return describe(*type.target) + "*";
    case Type::Kind::array:
      return describe(*type.target) + "[]";
    case Type::Kind::record:
      return fmt::format("{} {}", type.record->is_union ? "union" : "struct",
                         type.record->tag.empty() ? "without a tag" : type.record->tag);
    case Type::Kind::function:
      return "a function";
    case Type::Kind::handle:
      if (type.is_sampler()) return "sampler_t";
      return fmt::format("{} {}", kAccessNames.at(static_cast<std::size_t>(type.access)),
                         name_of(type.handle));
    case Type::Kind::unknown:
      break;
  }
  return "an unknown type";
}

}  // namespace stoker::language::c
