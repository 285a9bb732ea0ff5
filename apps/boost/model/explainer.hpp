#pragma once

#include "data/table.hpp"
#include "kernels/engine.hpp"
#include "model/model.hpp"

namespace stoker::boost {

/// What a row gets. For an output, the contributions are one for each feature and then the bias,
/// and add up to the margin. The interactions are a square of that side.
enum class Explanation { leaves, contributions, approximate_contributions, interactions };

/// A model on a device, which tells why it predicts what it does.
class Explainer {
 public:
  Explainer(const Device& device, const Model& model, Explanation kind);

  /// Of a row: a leaf's number for each tree, or else the outputs one after another.
  [[nodiscard]] std::size_t cells() const;
  /// Base margins, which may be empty, take the place of the base scores in the bias.
  void explain(const Queue& queue, const Matrix& matrix, std::span<const float> base_margins,
               std::span<float> results) const;

 private:
  /// Four points of a rule of quadrature.
  struct Points {
    std::array<float, 4> places, weights, per_unknown;
    Buffer<std::array<float, 4>> inverses{};
  };

  [[nodiscard]] std::size_t cells_an_output() const;
  void submit(const Queue& queue, const View<float>& raw, const View<float>& cells) const;

  Explanation kind_;
  std::size_t width_;
  std::optional<Program> program_;
  std::vector<float> intercepts_;
  /// By output. The first two have the end of the last too.
  std::vector<std::uint32_t> first_trees_{0}, first_edges_{0};
  std::vector<double> means_of_outputs_;
  Buffer<layout::Test> tests_;
  Buffer<std::uint32_t> sets_;
  Buffer<std::array<std::uint32_t, 2>> trees_;
  Buffer<float> means_;
  Buffer<layout::Edge> edges_;
  std::vector<Points> rule_;
};

}  // namespace stoker::boost
