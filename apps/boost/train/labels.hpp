#pragma once

#include <bit>
#include <cmath>

#include "data/table.hpp"
#include "model/model.hpp"

namespace stoker::boost {

/// Throws, and names the row, unless every label is of that kind. `use` is what needs them so.
void check_labels(const Table& table, Labels kind, std::size_t classes, std::string_view use,
                  std::size_t threads);
/// Null if the weight is good; else what it must be.
const char* weight_complaint(float weight);

/// A table's weights, with those of the label 1 scaled. Making it checks the labels too. Every rank
/// must do so.
struct Weights {
  Weights(const Table& table, const Model& model, float its_positive_scale, const Engine& engine);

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
