#pragma once

#include <optional>
#include <vector>

#include "tune/column.hpp"

namespace stoker::tune {

/// A buffer's contents with some numbers changed, so that a write that is skipped shows.
struct Altered {
  std::vector<char> bytes;
  std::vector<bool> places;  ///< for each byte, whether a changed number starts there
};

/// Which numbers are changed.
enum class Reach {
  /// Enough to learn whether the buffer is written at all. It may be an input, such as a table of
  /// offsets, so integers keep their order.
  probe,
  /// Every number that is right before the run.
  already_right,
  /// Those, and every field that holds one value throughout, as an output that was cleared does.
  cleared_too,
};

/// `before` is what the buffer holds before a run, and `right` what it must hold afterwards. A new
/// value stays within the range of its field's values wherever that has room, because a kernel may
/// use it as an index. Empty if there is nothing to change.
std::optional<Altered> alter(Bytes before, Bytes right, const Layout& layout, double tolerance,
                             Reach reach);

}  // namespace stoker::tune
