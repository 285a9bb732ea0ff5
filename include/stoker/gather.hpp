#pragma once

#include "stoker/numbers.hpp"
#include "stoker/queue.hpp"

/// Only the device sees the indices. If one is negative or past the end, no memory is harmed, and
/// the queue's next `download` or `finish` throws InvalidArgument.
namespace stoker {

/// `out[i] = source[indices[i]]`.
STOKER_API void gather(const Queue& queue, const Numbers& source, const Numbers& indices,
                       const Numbers& out);

/// `out[indices[i]] = values[i]`. The rest of `out` is left as it was. Where an index is repeated,
/// any one of its values is written.
STOKER_API void scatter(const Queue& queue, const Numbers& values, const Numbers& indices,
                        const Numbers& out);

template <Numeric T>
[[nodiscard]] Buffer<T> gather(const Queue& queue, const View<T>& source, const Numbers& indices) {
  auto out = queue.allocate<T>(indices.size());
  gather(queue, source, indices, out);
  return out;
}

}  // namespace stoker
