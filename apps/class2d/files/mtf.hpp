#pragma once

#include <map>

#include "files/star.hpp"

namespace stoker::class2d {

/// A detector's modulation transfer function. The default one passes everything.
class Mtf {
 public:
  Mtf() = default;
  /// `blocks` are those of its file, whose frequencies are in cycles for each pixel of that size.
  Mtf(const std::vector<StarTable>& blocks, double pixel_size);

  [[nodiscard]] bool is_flat() const { return values_.empty(); }
  /// The highest frequency that the file lists, in 1/Å.
  [[nodiscard]] double reach() const { return values_.rbegin()->first; }
  /// It is linear between the file's rows, and level beyond them.
  [[nodiscard]] double at(double frequency) const;

 private:
  std::map<double, double> values_;  ///< by the frequency in 1/Å
};

}  // namespace stoker::class2d
