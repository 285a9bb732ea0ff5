#pragma once

#include <cstdint>
#include <vector>

namespace stoker::boost {

/// A sample of one feature. Each entry is a value's key, then its weight.
using Sketch = std::vector<std::uint64_t>;
/// `lower_bounds` needs room for so many more entries, or it moves the sketch.
inline constexpr std::size_t kSpareEntries = 3;

/// Of at most `bins` bins from `least` to `most`. `spare` is scratch.
std::vector<float> lower_bounds(Sketch sketch, Sketch& spare, float least, float most,
                                std::size_t bins);

}  // namespace stoker::boost
