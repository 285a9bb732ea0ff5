#pragma once

#include <cstddef>
#include <functional>
#include <stoker/stoker.hpp>

namespace stoker::bench {

/// The libraries behind matmul and fft, called directly on the native handle of a Stoker queue, as
/// a careful program would. All is kept until the process ends, and every failure throws.
class BareLibraries {
 public:
  using Call = std::function<void()>;

  virtual ~BareLibraries() = default;
  /// Memory of the driver's own, outside the pool.
  virtual View<char> allocate(std::size_t bytes) = 0;

  /// Each prepares all that it can ahead of the call that it returns. That is empty if the library
  /// has nothing like it.
  virtual Call product(const Numbers& a, const Numbers& b, const Numbers& out,
                       const MatmulShape& shape, bool reduced_precision) = 0;
  /// A forward transform of complex floats. The first size of `shape` is the batch.
  virtual Call transform(const View<char>& x, const View<char>& out, const fft::Shape& shape) = 0;

  const char* product_library = "";
  const char* transform_library = "";
};

/// What such a peer exports as `stoker_peer`.
using BareLibrariesEntry = BareLibraries*(const Queue& queue);

}  // namespace stoker::bench
