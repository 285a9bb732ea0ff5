#pragma once

#include "stoker/expression.hpp"
#include "stoker/queue.hpp"
#include "stoker/segments.hpp"

/// Running sums, or running results of any operator, in the type of `out`. That may be the input
/// itself. They start again with each segment, and have the same bits on every device. Without
/// segments, each output has the bits that `sum` or `reduce` gives for the elements up to it.
namespace stoker {

/// `out[i]` combines the values up to and with `i`.
///
///     auto running = stoker::inclusive_scan(queue, x);
///     stoker::inclusive_scan(queue, x, {"max(a, b)", INT_MIN}, x);
STOKER_API void inclusive_scan(const Queue& queue, const Expression& values, const Numbers& out,
                               const Segments& segments = {});
STOKER_API void inclusive_scan(const Queue& queue, const Expression& values,
                               const Operator& combine, const Numbers& out,
                               const Segments& segments = {});

/// `out[i]` combines the values before `i`, so a segment starts with zero, or the identity.
STOKER_API void exclusive_scan(const Queue& queue, const Expression& values, const Numbers& out,
                               const Segments& segments = {});
STOKER_API void exclusive_scan(const Queue& queue, const Expression& values,
                               const Operator& combine, const Numbers& out,
                               const Segments& segments = {});

/// These two give running sums in a new buffer of the input's type.
template <Numeric T>
[[nodiscard]] Buffer<T> inclusive_scan(const Queue& queue, const View<T>& values,
                                       const Segments& segments = {}) {
  auto out = queue.allocate<T>(values.size());
  inclusive_scan(queue, values, out, segments);
  return out;
}

template <Numeric T>
[[nodiscard]] Buffer<T> exclusive_scan(const Queue& queue, const View<T>& values,
                                       const Segments& segments = {}) {
  auto out = queue.allocate<T>(values.size());
  exclusive_scan(queue, values, out, segments);
  return out;
}

}  // namespace stoker
