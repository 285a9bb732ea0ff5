#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace stoker::bench {

/// The first six read the floats, and the sorts read the keys.
enum class Job {
  transform,         ///< 2 * x + 1
  sum,               ///< in any order
  reproducible_sum,  ///< with the same bits on every GPU
  scan,              ///< inclusive
  select,            ///< x < 0.5
  histogram,         ///< kBins from 0 to 1, counted in 32 bits
  sort,
  sort_pairs,  ///< the values are the keys' positions
};

constexpr int kBins = 256;

/// One library's algorithms on its own copy of the input. Every failure throws.
class BareAlgorithms {
 public:
  virtual ~BareAlgorithms() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual bool can(Job job) const = 0;
  /// The two have one size.
  virtual void load(std::span<const float> floats, std::span<const std::uint32_t> keys) = 0;
  /// All that is not timed, such as bringing back the unsorted keys. It waits.
  virtual void prepare(Job job) = 0;
  /// From the call until the device has the result.
  virtual void run(Job job) = 0;
  /// The bits of what the last run made. For `sort_pairs`, the values.
  virtual std::vector<std::uint32_t> result(Job job) = 0;
  /// That the last run needed beside its input and output, or 0 if the library does not tell.
  virtual std::size_t temporary_bytes() { return 0; }
};

/// What such a peer exports as `stoker_peer`. `device` is a PCI address, or else a name.
using BareAlgorithmsEntry = BareAlgorithms*(const char* device);

}  // namespace stoker::bench
