#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "method/progress.hpp"
#include "method/settings.hpp"
#include "scramble.hpp"

namespace stoker::class2d {

struct Pose {
  float x = 0, y = 0;       ///< in pixels
  float psi = 0;            ///< in degrees
  std::uint32_t owner = 0;  ///< its class, from 0
  float norm = 1;
  float best_weight = 0, log_likelihood = 0;
  std::uint32_t samples = 0;
  std::uint32_t side = 1;  ///< which half of a class that has just been split is open to it
};

/// How a particle sits in its class.
struct Fit {
  float misfit;  ///< its whitened residual at coarse resolution
  float lead;    ///< of its class over the next best
  std::uint32_t runner_up;
};

struct Class {
  double share = 0;
  double x = 0, y = 0;                 ///< its members' mean offset, in pixels
  std::uint32_t barred_side = 0;       ///< for one iteration after a split
  std::vector<double> tau2{}, ssnr{};  ///< by shell
  std::vector<float> average{};

  /// The last shell before the signal falls below the noise.
  [[nodiscard]] std::size_t resolved_shell() const {
    std::size_t shell = 0;
    while (shell + 1 < ssnr.size() && ssnr[shell + 1] >= 1) ++shell;
    return shell;
  }
};

/// What one iteration leaves to the next. It is the same on every rank.
struct State {
  std::uint32_t iteration = 0;
  std::uint32_t radius = 0;      ///< of the next iteration
  double perturbation = 0;       ///< of the last, in steps
  double offset_variance = 100;  ///< in Å²
  std::vector<Class> classes;
  std::vector<std::vector<double>> noise;  ///< by optics group and shell
  std::vector<double> scales;              ///< by group
  std::vector<Progress> history;           ///< of this run, and those that it continues
  std::vector<Pose> poses;
  std::vector<Fit> fits;  ///< by particle, from the maximisation until the regrouping

  /// Of the best class.
  [[nodiscard]] std::size_t resolved_shell() const {
    return std::ranges::max_element(classes, {}, &Class::resolved_shell)->resolved_shell();
  }

  [[nodiscard]] double mean(float Pose::*field) const {
    double sum = 0;
    for (const Pose& pose : poses) sum += pose.*field;
    return sum / static_cast<double>(poses.size());
  }
};

/// A draw from [0, 1) that depends on nothing but its arguments.
constexpr double draw(std::int64_t seed, std::uint64_t purpose, std::uint64_t index) {
  std::uint64_t x = static_cast<std::uint64_t>(seed);
  for (const std::uint64_t part : {purpose, index, std::uint64_t{0}})
    x = scramble(x) + (part + 1) * 0x9E3779B97F4A7C15U;
  return static_cast<double>(x >> 11) * 0x1p-53;
}

enum Purpose : std::uint64_t { kPerturbation, kShuffle, kFirstAngle, kSide };

}  // namespace stoker::class2d
