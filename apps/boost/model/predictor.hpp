#pragma once

#include "data/table.hpp"
#include "kernels/engine.hpp"
#include "model/model.hpp"

namespace stoker::boost {

/// A model on a device. Results have a row's outputs together: probabilities for classes.
/// Base margins lie likewise, and take the place of the base scores. They may be empty.
class Predictor {
 public:
  Predictor(const Device& device, const Model& model);

  void predict(const Queue& queue, const Matrix& matrix, std::span<const float> base_margins,
               bool as_margins, std::span<float> results) const;
  /// From rows on the device, without waiting.
  void predict(const Queue& queue, const Cells& raw, const View<float>& base_margins,
               bool as_margins, const View<float>& results) const;
  /// Margins as training keeps them: in `margins`, which has a run of `all_rows` for each output,
  /// from `first_row` on.
  void write_margins(const Queue& queue, const Cells& raw, const View<float>& base_margins,
                     const View<float>& margins, std::size_t first_row, std::size_t all_rows) const;

  [[nodiscard]] std::size_t outputs() const { return intercepts_.size(); }

 private:
  void sum_trees(const Queue& queue, const Cells& raw, const View<float>& base_margins,
                 std::size_t row_step, std::size_t output_step, const View<float>& margins) const;
  void sum_dense(const Queue& queue, const View<float>& raw, std::size_t width,
                 const View<layout::Test>& tests, const View<float>& base_margins,
                 std::size_t row_step, std::size_t output_step, const View<float>& margins) const;
  void keep_used_features(const Queue& queue, std::vector<layout::Test> tests);

  Shape shape_;
  Program program_;
  std::size_t width_;
  layout::uint link_;
  Buffer<layout::Test> tests_;
  Buffer<std::uint32_t> sets_, first_trees_;
  Buffer<std::array<std::uint32_t, 2>> trees_;
  Buffer<float> intercepts_;
  /// If the trees use few of the features, sparse rows are spread out to only those. These are each
  /// feature's place among them, and the tests with such places.
  Buffer<std::int32_t> used_places_;
  Buffer<layout::Test> tests_of_used_;
  std::size_t used_ = 0;
};

}  // namespace stoker::boost
