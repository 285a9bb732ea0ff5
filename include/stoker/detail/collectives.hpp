#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <span>
#include <type_traits>
#include <vector>

#include "stoker/queue.hpp"

namespace stoker {

/// How a collective combines the ranks' values.
enum class Reduction { sum, min, max };

/// The collectives, on bytes.
namespace detail {

class CommunicatorState;

struct ElementType {
  char kind;  ///< as NumPy has it: i, u, f, or V for anything else
  std::size_t bytes;
};

template <class T>
constexpr ElementType element_type() {
  static_assert(std::is_trivially_copyable_v<T>, "collectives move trivially copyable types");
  if (std::is_integral_v<T>) return {std::is_signed_v<T> ? 'i' : 'u', sizeof(T)};
  return {std::is_floating_point_v<T> ? 'f' : 'V', sizeof(T)};
}

constexpr bool can_reduce(ElementType type) {
  return type.kind != 'V' && (type.bytes == 4 || type.bytes == 8);
}

struct Elements {
  ElementType type;
  Memory memory;
  const Queue* queue = nullptr;  ///< null if `memory.base` is the host's address of them
};

template <class T>
Elements on_host(std::span<T> values) {
  using Plain = std::remove_const_t<T>;
  return {element_type<Plain>(),
          {.base = const_cast<Plain*>(values.data()), .bytes = values.size_bytes()}};
}

template <class T>
Elements on_device(const Queue& queue, const View<T>& values) {
  return {element_type<T>(), Access::memory(values), &queue};
}

/// A span of any contiguous range, const if the range is.
template <class Host>
auto span_of(Host& values) {
  return std::span(std::to_address(std::begin(values)), std::size(values));
}

// A null state is a job of one.
STOKER_API void all_reduce(CommunicatorState* state, const Elements& values, Reduction reduction);
STOKER_API void broadcast(CommunicatorState* state, const Elements& values, std::size_t root);
/// `make_room` gives a place for so many elements. Returns each rank's count.
STOKER_API std::vector<std::size_t> all_gather(
    CommunicatorState* state, const Elements& part,
    const std::function<Elements(std::size_t)>& make_room);
STOKER_API void all_gather_into(CommunicatorState* state, const Elements& part,
                                const Elements& all);
STOKER_API void reduce_scatter(CommunicatorState* state, const Elements& values,
                               const Elements& part, Reduction reduction);

}  // namespace detail
}  // namespace stoker
