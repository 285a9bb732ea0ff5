#pragma once

#include "train/gradients.hpp"

namespace stoker::boost {

/// What the device knows of one step of a tree's growth, for one page.
struct StepBuffers {
  Buffer<layout::Plan> plan;
  Buffer<layout::Split> splits;
  Buffer<layout::Build> builds;
};

/// Adds the gradients of a page's rows to a step's histograms, from dense bins or from sparse.
class Histogrammer {
 public:
  Histogrammer(const Engine& engine, const Bins& bins, const layout::Settings& settings);

  /// The runs of features that the histograms hold by turns. Mostly there is one.
  [[nodiscard]] const std::vector<layout::Window>& windows() const { return windows_; }

  /// `builds` may be more than the device's plan has.
  void add(const StepBuffers& step, std::size_t builds, std::size_t window,
           const View<std::uint8_t>& bins, const View<std::uint32_t>& lists,
           const Gradients& gradients, const Page& page,
           const View<std::int64_t>& histograms) const;

 private:
  const Engine& engine_;
  std::uint32_t stride_, slot_cells_;
  std::vector<layout::Window> windows_;
  Kernel kernel_;
  /// These two are for sparse rows. The second is by window.
  Buffer<std::uint32_t> column_cells_;
  std::vector<Buffer<std::uint32_t>> band_starts_;
};

}  // namespace stoker::boost
