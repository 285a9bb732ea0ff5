#pragma once

#include <string>

#include "algorithm/input.hpp"

namespace stoker::algorithm {

/// The operator of a reduction or a scan, as kernels/operator.cl takes it.
struct Combiner {
  static Combiner sum(NumberType type);
  /// With `finds_position`, the code tells whether the later of two values wins.
  static Combiner extreme(NumberType type, bool is_minimum, bool finds_position);
  static Combiner from(const Call& call, const Operator& users, NumberType type);

  /// The type that the values are converted to, and combined in.
  [[nodiscard]] NumberType type() const { return identity.type(); }
  void define_in(KernelSource& source) const;

  std::string code;
  Number identity;
  bool finds_position = false;
};

/// Checks `out` as the place for results that are computed in its own type.
void require_result_type(const Call& call, const Input& values, const Named& out);

}  // namespace stoker::algorithm
