#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

/// Finds the numbers inside a buffer's element type, so that a search can compare results by value.
/// Whatever cannot be seen into counts as bytes, which must match exactly.
namespace stoker::detail {

/// Numbers of one type that lie side by side in an element: one field, or the lanes of a vector.
struct Numbers {
  enum class Kind { floating, signed_integer, unsigned_integer };

  Kind kind = Kind::unsigned_integer;
  std::size_t bytes = 1;  ///< of one number
  std::size_t count = 1;
  std::size_t offset = 0;
};

/// The bytes of an element that no field covers are padding.
struct ElementLayout {
  std::size_t bytes = 1;
  std::vector<Numbers> fields{Numbers{}};

  static ElementLayout opaque(std::size_t size) {
    return {size, {{Numbers::Kind::unsigned_integer, 1, size}}};
  }
  void add(const ElementLayout& part, std::size_t offset) {
    for (Numbers field : part.fields) {
      field.offset += offset;
      fields.push_back(field);
    }
  }
  /// `count` of these at the start of `size` bytes.
  [[nodiscard]] ElementLayout repeated(std::size_t count, std::size_t size) const {
    ElementLayout all{size, {}};
    const bool is_dense = fields.size() == 1 && fields[0].bytes * fields[0].count == bytes;
    for (std::size_t at = 0; at < (is_dense ? 1 : count); ++at) all.add(*this, at * bytes);
    if (is_dense) all.fields[0].count *= count;
    return all;
  }
};

template <class T>
ElementLayout layout_of();

/// One member of a struct, which has been filled with the byte `mark`.
struct MarkedMember {
  ElementLayout layout;
  unsigned char mark;
};

/// C++20 cannot list a struct's members, but it can initialise them. This converts to any member's
/// type and notes it. It does not convert to a nested struct or array, so the language goes on to
/// the members of those.
struct AnyMember {
  template <class T, class = std::enable_if_t<!std::is_aggregate_v<T> || std::is_union_v<T> ||
                                              std::is_empty_v<T>>>
  operator T() const {  // NOLINT(google-explicit-constructor)
    const auto mark =
        static_cast<unsigned char>(std::is_same_v<T, bool> ? 1 : 16 + members->size() % 96);
    members->push_back({layout_of<T>(), mark});
    alignas(T) std::array<unsigned char, sizeof(T)> bytes{};
    bytes.fill(mark);
    return __builtin_bit_cast(T, bytes);
  }

  std::vector<MarkedMember>* members;
};

template <std::size_t>
using AnyMemberAt = AnyMember;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

template <class T, class Indices, class = void>
constexpr bool kTakesMembers = false;
template <class T, std::size_t... At>
constexpr bool
    kTakesMembers<T, std::index_sequence<At...>, std::void_t<decltype(T{AnyMemberAt<At>{}...})>> =
        true;

/// Fills each member of one struct with a mark of its own, and looks where the marks have landed.
template <class T, std::size_t... At>
ElementLayout layout_of_members(std::index_sequence<At...> /*members*/) {
  std::vector<MarkedMember> members;
  alignas(T) std::array<unsigned char, sizeof(T)> bytes{};
  ::new (static_cast<void*>(bytes.data())) T{AnyMemberAt<At>{&members}...};
  ElementLayout layout{sizeof(T), {}};
  auto end = bytes.begin();
  for (const auto& [member, mark] : members) {
    const auto start = std::search_n(end, bytes.end(), member.bytes, mark);
    // A bit-field has lost its mark, and a gap that alignment does not explain is not padding.
    if (start == bytes.end() || static_cast<std::size_t>(start - end) >= alignof(T))
      return ElementLayout::opaque(sizeof(T));
    layout.add(member, static_cast<std::size_t>(start - bytes.begin()));
    end = start + member.bytes;
  }
  const bool is_covered = static_cast<std::size_t>(bytes.end() - end) < alignof(T);
  return is_covered ? layout : ElementLayout::opaque(sizeof(T));
}

#pragma GCC diagnostic pop

/// By bisection, since T takes any number of initialisers up to that of its members.
template <class T, std::size_t Least, std::size_t Most>
constexpr std::size_t count_members() {
  constexpr std::size_t kMiddle = (Least + Most + 1) / 2;
  if constexpr (Least == Most) {
    return Least;
  } else if constexpr (kTakesMembers<T, std::make_index_sequence<kMiddle>>) {
    return count_members<T, kMiddle, Most>();
  } else {
    return count_members<T, Least, kMiddle - 1>();
  }
}

template <class T>
constexpr bool kIsStdArray = false;
template <class T, std::size_t Count>
constexpr bool kIsStdArray<std::array<T, Count>> = Count != 0;

// clang-format off
template <class T>
concept ComplexNumber = std::floating_point<typename T::value_type> &&
                        requires(const T& value) { value.real(); value.imag(); } &&
                        sizeof(T) == 2 * sizeof(typename T::value_type);
template <class T>
concept OpenClVector = std::is_union_v<T> && std::is_array_v<decltype(T::s)> &&
                       sizeof(T::s) == sizeof(T);
template <class T>
concept SyclVector = std::is_arithmetic_v<typename T::value_type> && requires(const T& vector) {
  vector[0];
  requires sizeof(T) == (T::size() == 3 ? 4 : T::size()) * sizeof(typename T::value_type);
};
// clang-format on

template <class T>
ElementLayout layout_of() {
  using Kind = Numbers::Kind;
  constexpr std::size_t kMostMembers = 256;
  if constexpr (std::is_arithmetic_v<T> && sizeof(T) <= 8) {
    const Kind whole = std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer;
    return {sizeof(T), {{std::is_floating_point_v<T> ? Kind::floating : whole, sizeof(T)}}};
  } else if constexpr (std::is_enum_v<T>) {
    return layout_of<std::underlying_type_t<T>>();
  } else if constexpr (std::is_array_v<T>) {
    return layout_of<std::remove_extent_t<T>>().repeated(std::extent_v<T>, sizeof(T));
  } else if constexpr (kIsStdArray<T>) {
    return layout_of<typename T::value_type>().repeated(std::tuple_size_v<T>, sizeof(T));
  } else if constexpr (ComplexNumber<T>) {
    return layout_of<typename T::value_type>().repeated(2, sizeof(T));
  } else if constexpr (OpenClVector<T>) {
    return layout_of<decltype(T::s)>();
  } else if constexpr (SyclVector<T>) {
    return layout_of<typename T::value_type>().repeated(T::size(), sizeof(T));
  } else if constexpr (std::is_class_v<T> && std::is_aggregate_v<T>) {
    constexpr std::size_t kCount = count_members<T, 0, kMostMembers + 1>();
    if constexpr (kCount != 0 && kCount <= kMostMembers) {
      return layout_of_members<T>(std::make_index_sequence<kCount>());
    } else {
      return ElementLayout::opaque(sizeof(T));
    }
  } else {
    return ElementLayout::opaque(sizeof(T));
  }
}

}  // namespace stoker::detail
