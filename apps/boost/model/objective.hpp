#pragma once

#include <array>
#include <string_view>

#include "kernels/layout.hpp"

namespace stoker::boost {

/// In the order of the kernels' numbers.
inline constexpr std::array<std::string_view, 8> kMetrics{
    "rmse", "mae", "logloss", "error", "mlogloss", "merror", "poisson-nloglik", "auc"};

struct Objective {
  std::string_view name;
  layout::uint loss;
  layout::uint metric;  ///< by default

  [[nodiscard]] bool is_multi_class() const { return loss == layout::SOFTMAX; }
  [[nodiscard]] bool classifies() const { return is_multi_class() || name == "binary:logistic"; }
};

inline constexpr std::array<Objective, 7> kObjectives{{
    {"reg:squarederror", layout::SQUARED_ERROR, layout::RMSE},
    {"reg:absoluteerror", layout::ABSOLUTE_ERROR, layout::MAE},
    {"reg:logistic", layout::LOGISTIC, layout::RMSE},
    {"binary:logistic", layout::LOGISTIC, layout::LOGLOSS},
    {"multi:softprob", layout::SOFTMAX, layout::MLOGLOSS},
    {"multi:softmax", layout::SOFTMAX, layout::MLOGLOSS},
    {"count:poisson", layout::POISSON, layout::POISSON_NLOGLIK},
}};

/// Throws for any other name, and lists these.
Objective objective_named(std::string_view name);

}  // namespace stoker::boost
