#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <vector>

namespace stoker::tune {

/// The lower triangle L of a symmetric matrix L Lᵀ that grows a row at a time.
class Cholesky {
 public:
  /// `row` is the matrix's new row, up to its diagonal.
  void grow(std::vector<double> row) {
    const double diagonal = row.back();
    row.pop_back();
    row = solve(std::move(row));
    const double rest = diagonal - std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
    row.push_back(std::sqrt(std::max(rest, 1e-9)));
    rows.push_back(std::move(row));
  }

  /// L⁻¹ x, over as many rows as x has.
  [[nodiscard]] std::vector<double> solve(std::vector<double> x) const {
    for (std::size_t i = 0; i < x.size(); ++i) {
      x[i] =
          (x[i] - std::transform_reduce(x.data(), x.data() + i, rows[i].data(), 0.0)) / rows[i][i];
    }
    return x;
  }

  std::vector<std::vector<double>> rows;
};

}  // namespace stoker::tune
