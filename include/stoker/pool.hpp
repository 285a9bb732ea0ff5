#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "stoker/detail/forward.hpp"

namespace stoker {

/// Pinned memory is host memory that a device can copy from and to without the host's help.
enum class MemoryKind { device, pinned };

/// Where a buffer was allocated. As a default argument, it is the caller's line.
struct Site {
  const char* file;
  int line;

  /// The line that calls it, or that leaves out an argument whose default it is.
  static constexpr Site here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }
};

/// A buffer's name in reports, and its alignment.
struct AllocationOptions {
  std::string_view tag{};     ///< names the owner in leak reports and out-of-memory errors
  std::size_t alignment = 0;  ///< a power of two; buffers are always aligned to 256 bytes or more
};

/// A pool's figures. Live bytes are those of the buffers that exist now.
struct PoolStatistics {
  std::size_t live_bytes = 0;  ///< as requested, without padding
  std::size_t peak_live_bytes = 0;
  std::size_t live_blocks = 0;
  std::size_t reserved_bytes = 0;  ///< held from the driver
  std::size_t peak_reserved_bytes = 0;
  std::size_t largest_free_bytes = 0;
  std::size_t limit_bytes = 0;
  std::size_t driver_allocations = 0;
  std::size_t driver_frees = 0;
};

/// The live blocks that share a tag and a source line.
struct Owner {
  std::string tag;
  std::string file;
  int line = 0;
  std::size_t blocks = 0;
  std::size_t bytes = 0;
};

/// The pool of one kind of memory on one device. A cheap handle, safe to share between threads.
class STOKER_API Pool {
 public:
  /// Its figures now, and their peaks.
  [[nodiscard]] PoolStatistics statistics() const;
  /// How many more bytes could be allocated now: what this and other processes have left free, and
  /// the pool's own idle bytes, within its limit. Those need not lie in one piece, and others may
  /// take some at any time, so leave a margin. It asks the driver, and is too slow for a hot loop.
  [[nodiscard]] std::size_t available_bytes() const;
  /// Who holds the live blocks, largest first.
  [[nodiscard]] std::vector<Owner> owners() const;
  /// Starts the peaks again from the current figures.
  void reset_peaks() const;

  /// Grows the pool to hold at least `bytes`, and keeps that much until `trim`.
  void reserve(std::size_t bytes) const;
  /// Returns every idle slab to the driver without waiting, and gives the bytes returned.
  std::size_t trim() const;  // NOLINT(modernize-use-nodiscard): called for its effect
  /// Sets the most that the pool may hold from the driver.
  void set_limit(std::size_t bytes) const;
  /// Sets the limit to a share, above 0 and at most 1, of the memory there is.
  void set_limit_share(double share) const;
  /// `handler` gets the size of a request that does not fit. It may drop buffers or raise the
  /// limit, and returns true to have the request tried again.
  void on_out_of_memory(std::function<bool(std::size_t)> handler) const;

 private:
  friend detail::Access;
  explicit Pool(memory::Pool* state) : state_(state) {}
  memory::Pool* state_;
};

}  // namespace stoker
