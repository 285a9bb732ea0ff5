#pragma once

#include <cstdint>
#include <type_traits>

#include "stoker/expression.hpp"
#include "stoker/queue.hpp"
#include "stoker/segments.hpp"

/// Each writes one element for each segment, and leaves it on the device. Values are combined
/// pairwise in one fixed order, so a result has the same bits on every device, and a segment gives
/// the bits that it would give alone.
namespace stoker {

/// The sum of the values, added in the type of `out`.
///
///     auto total = stoker::sum(queue, x);
///     auto row_sums = stoker::sum(queue, matrix, stoker::Segments::rows(height));
///     stoker::sum(queue, {"fabs(x - y)", {{"x", x}, {"y", y}}}, distance);
STOKER_API void sum(const Queue& queue, const Expression& values, const Numbers& out,
                    const Segments& segments = {});
/// The sum of `x * y`. Each product is rounded to the type of `out` before it is added.
STOKER_API void dot(const Queue& queue, const Numbers& x, const Numbers& y, const Numbers& out,
                    const Segments& segments = {});

/// The least value. A NaN wins, as in NumPy. Of no elements it is the far end of the type's range.
STOKER_API void minimum(const Queue& queue, const Expression& values, const Numbers& out,
                        const Segments& segments = {});
/// The largest value, by the same rules.
STOKER_API void maximum(const Queue& queue, const Expression& values, const Numbers& out,
                        const Segments& segments = {});
/// The first least element's position in its segment, as an int64. Of no elements it is -1.
STOKER_API void argmin(const Queue& queue, const Expression& values, const Numbers& out,
                       const Segments& segments = {});
/// The same for the largest element.
STOKER_API void argmax(const Queue& queue, const Expression& values, const Numbers& out,
                       const Segments& segments = {});

/// Converts each value to the type of `out`, and combines them.
///
///     stoker::reduce(queue, {"fabs(x)", {{"x", x}}}, {"fmax(a, b)", 0}, largest);
STOKER_API void reduce(const Queue& queue, const Expression& values, const Operator& combine,
                       const Numbers& out, const Segments& segments = {});

/// What a sum of T is made in, unless the caller gives `out`: integers get 64 bits, as in NumPy.
template <Numeric T>
using SumOf =
    std::conditional_t<std::is_integral_v<T>,
                       std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>,
                       std::conditional_t<std::is_same_v<T, Half>, float, T>>;

/// These six allocate their outputs.
template <Numeric T>
[[nodiscard]] Buffer<SumOf<T>> sum(const Queue& queue, const View<T>& values,
                                   const Segments& segments = {}) {
  auto out = queue.allocate<SumOf<T>>(segments.count());
  sum(queue, values, out, segments);
  return out;
}

template <Numeric T>
[[nodiscard]] Buffer<SumOf<T>> dot(const Queue& queue, const View<T>& x, const View<T>& y,
                                   const Segments& segments = {}) {
  auto out = queue.allocate<SumOf<T>>(segments.count());
  dot(queue, x, y, out, segments);
  return out;
}

template <Numeric T>
[[nodiscard]] Buffer<T> minimum(const Queue& queue, const View<T>& values,
                                const Segments& segments = {}) {
  auto out = queue.allocate<T>(segments.count());
  minimum(queue, values, out, segments);
  return out;
}

template <Numeric T>
[[nodiscard]] Buffer<T> maximum(const Queue& queue, const View<T>& values,
                                const Segments& segments = {}) {
  auto out = queue.allocate<T>(segments.count());
  maximum(queue, values, out, segments);
  return out;
}

[[nodiscard]] inline Buffer<std::int64_t> argmin(const Queue& queue, const Expression& values,
                                                 const Segments& segments = {}) {
  auto out = queue.allocate<std::int64_t>(segments.count());
  argmin(queue, values, out, segments);
  return out;
}

[[nodiscard]] inline Buffer<std::int64_t> argmax(const Queue& queue, const Expression& values,
                                                 const Segments& segments = {}) {
  auto out = queue.allocate<std::int64_t>(segments.count());
  argmax(queue, values, out, segments);
  return out;
}

}  // namespace stoker
