#pragma once

#include "stoker/expression.hpp"
#include "stoker/queue.hpp"

/// Like every algorithm, these take their temporaries from the pool, build through the cache, and
/// never wait for the device. docs/algorithms.md has the rules that they share.
namespace stoker {

/// Writes the expression's values, converted to the type of `out`, which may be one of its buffers.
///
///     stoker::transform(queue, {"a * x + y", {{"a", 2.0F}, {"x", x}, {"y", y}}}, y);
///     auto squares = stoker::transform<float>(queue, {"x * x", {{"x", x}}});
STOKER_API void transform(const Queue& queue, const Expression& expression, const Numbers& out);

/// The same, into a new buffer of T.
template <Numeric T>
[[nodiscard]] Buffer<T> transform(const Queue& queue, const Expression& expression) {
  auto out = queue.allocate<T>(expression.size());
  transform(queue, expression, out);
  return out;
}

/// Sets every element to `value`. Throws InvalidArgument if `out` holds integers, and `value` is
/// not one of its type.
STOKER_API void fill(const Queue& queue, const Numbers& out, Number value);

/// `out[i] = start + i * step`. Throws InvalidArgument if integers would leave their type's range.
STOKER_API void sequence(const Queue& queue, const Numbers& out, Number start = 0, Number step = 1);

}  // namespace stoker
