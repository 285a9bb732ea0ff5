#pragma once

#include <cstdint>

#include "stoker/numbers.hpp"
#include "stoker/queue.hpp"
#include "stoker/segments.hpp"

/// Sorts are stable in both directions: equal keys keep their order. As in NumPy, -0 equals +0, and
/// every NaN is larger than infinity. Each key keeps its bits. A position may be of any integer
/// type that can hold the last one.
namespace stoker {

/// Which keys come first.
enum class Order { ascending, descending };

/// The direction of a sort, and the parts that it sorts each by itself.
struct SortOptions {
  Order order = Order::ascending;
  Segments segments{};
};

/// Sorts the keys in place.
///
///     stoker::sort(queue, keys);
///     stoker::sort(queue, matrix, {.segments = stoker::Segments::rows(height)});
STOKER_API void sort(const Queue& queue, const Numbers& keys, const SortOptions& options = {});
/// Sorts the keys in place, and moves each value with its key.
STOKER_API void sort_pairs(const Queue& queue, const Numbers& keys, const Numbers& values,
                           const SortOptions& options = {});
/// Leaves the keys alone, and writes the position in its segment of each key in sorted order.
STOKER_API void argsort(const Queue& queue, const Numbers& keys, const Numbers& out,
                        const SortOptions& options = {});

/// The first keys that a sort in this order would give, as many as `out` has, and their positions.
/// It reads the keys a few times, and sorts only those that it returns.
STOKER_API void top_k(const Queue& queue, const Numbers& keys, const Numbers& out,
                      const Numbers& positions, Order order = Order::descending);

/// For each of `values`, how many of the `sorted` keys are less. Those must ascend.
STOKER_API void lower_bound(const Queue& queue, const Numbers& sorted, const Numbers& values,
                            const Numbers& out);

[[nodiscard]] inline Buffer<std::int64_t> argsort(const Queue& queue, const Numbers& keys,
                                                  const SortOptions& options = {}) {
  auto out = queue.allocate<std::int64_t>(keys.size());
  argsort(queue, keys, out, options);
  return out;
}

/// The result of `top_k`: the keys in their order, and where each was in the input.
template <Numeric T>
struct TopK {
  Buffer<T> keys;
  Buffer<std::int64_t> positions;
};

template <Numeric T>
[[nodiscard]] TopK<T> top_k(const Queue& queue, const View<T>& keys, std::size_t k,
                            Order order = Order::descending) {
  TopK<T> out{queue.allocate<T>(k), queue.allocate<std::int64_t>(k)};
  top_k(queue, keys, out.keys, out.positions, order);
  return out;
}

[[nodiscard]] inline Buffer<std::int64_t> lower_bound(const Queue& queue, const Numbers& sorted,
                                                      const Numbers& values) {
  auto out = queue.allocate<std::int64_t>(values.size());
  lower_bound(queue, sorted, values, out);
  return out;
}

}  // namespace stoker
