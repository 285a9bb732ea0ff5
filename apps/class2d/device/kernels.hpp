#pragma once

#include <stoker/stoker.hpp>

#include "counts.hpp"

namespace stoker::class2d {

/// The kernels on one queue. Making it starts their builds.
class Kernels {
 public:
  /// Unless it must be precise, a device with tensor cores multiplies in TF32.
  Kernels(const Device& device, bool is_precise);

  /// These kernels with `search` and `sums` built for classes that are cut into blocks.
  [[nodiscard]] Kernels in_blocks() const;

  /// `spectra`, built for optics groups that have more than the plain CTF.
  [[nodiscard]] Program spectra_with_optics() const;
  /// Only runs on helical segments build it.
  [[nodiscard]] Program helices() const;

  /// Room for an operand of `multiply`, which may read on to a whole tile.
  [[nodiscard]] Buffer<float> operand(std::size_t rows, std::size_t depth,
                                      std::string_view tag) const;
  /// out[m][n] = dot(left[m], right[n]). The depth is a multiple of 16.
  void multiply(const View<float>& left, std::size_t rows, const View<float>& right,
                std::size_t columns, std::size_t depth, const View<float>& out) const;

  /// Launches `across` by `down` sub-groups.
  template <class... Arguments>
  void by_sub_groups(const Kernel& kernel, std::size_t across, std::size_t down,
                     const Arguments&... arguments) const {
    queue.launch(kernel, {across * lanes, down}, Group{lanes, 1}, arguments...);
  }

  Queue queue;
  std::size_t lanes, run;
  Program spectra, classes, search, sums;

 private:
  Kernel multiply_;
};

}  // namespace stoker::class2d
