#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <stoker/stoker.hpp>

namespace stoker::boost {

/// A sum of finite numbers that does not depend on their order or on which rank has them.
class ExactSum {
 public:
  void add(double term) {
    const auto bits = std::bit_cast<std::uint64_t>(term);
    const std::size_t exponent = bits >> 52 & 2047;
    if (exponent == 0) return;
    const std::int64_t sign = term < 0 ? -1 : 1;
    limbs_[exponent] += sign * static_cast<std::int64_t>(bits & kLimb);
    limbs_[exponent + kBits] +=
        sign * static_cast<std::int64_t>((bits >> kBits & kLimb) + kLimb + 1);
  }

  void add(const ExactSum& other) {
    for (std::size_t at = 0; at < limbs_.size(); ++at) limbs_[at] += other.limbs_[at];
  }

  [[nodiscard]] double over(const Communicator& ranks) const {
    auto all = limbs_;
    ranks.all_reduce(all);
    long double sum = 0;
    for (int at = 0; at < static_cast<int>(all.size()); ++at) {
      if (all[at] != 0) sum += std::ldexp(static_cast<long double>(all[at]), at - 1075);
    }
    return static_cast<double>(sum);
  }

 private:
  static constexpr int kBits = 26;
  static constexpr std::uint64_t kLimb = (1U << kBits) - 1;
  std::array<std::int64_t, 2048 + kBits> limbs_{};
};

template <class T>
T reduced(const Communicator& ranks, T value, Reduction reduction = Reduction::sum) {
  ranks.all_reduce(std::span(&value, 1), reduction);
  return value;
}

}  // namespace stoker::boost
