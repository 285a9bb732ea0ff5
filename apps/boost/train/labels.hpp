#pragma once

#include <bit>
#include <cmath>

#include "data/table.hpp"
#include "model/model.hpp"

namespace stoker::boost {

/// Null if a model of `outputs` can learn the label; else what a label must be.
const char* label_complaint(float label, const Objective& objective, std::size_t outputs);
const char* weight_complaint(float weight);

/// A table's weights, with those of the label 1 scaled. Making it checks the labels too. Every rank
/// must do so.
struct Weights {
  Weights(const Table& table, const Model& model, float its_positive_scale,
          const Communicator& ranks);

  [[nodiscard]] float of(float label, float weight) const {
    return label == 1 ? weight * positive_scale : weight;
  }
  /// Throws if most rows would round to nothing beside the heaviest.
  void require_even(const Table& table, const Communicator& ranks) const;

  float positive_scale;
  bool are_all_one = true;
  bool are_whole = true;  ///< and small enough to multiply a rounded gradient
  float largest = 0;
  double total = 0;
};

/// The best constant model, as XGBoost stores it.
std::vector<float> fit_base_scores(const Table& table, const Model& model, const Weights& weights,
                                   const Communicator& ranks, std::size_t threads);

/// Keys sort as their floats do.
constexpr std::uint32_t key_of(float x) {
  const auto bits = std::bit_cast<std::uint32_t>(x);
  return bits ^ (bits >> 31 != 0 ? 0xFFFFFFFFU : 0x80000000U);
}
constexpr float from_key(std::uint32_t key) {
  return std::bit_cast<float>(key ^ (key >> 31 != 0 ? 0x80000000U : 0xFFFFFFFFU));
}

/// Weights as whole numbers, whose sums do not depend on their order.
class WholeWeight {
 public:
  explicit WholeWeight(float largest) : scale_(std::ldexp(1.0, 26 - std::ilogb(largest))) {}
  std::int64_t operator()(float weight) const {
    return static_cast<std::int64_t>(std::ceil(weight * scale_));
  }

 private:
  double scale_;
};

}  // namespace stoker::boost
