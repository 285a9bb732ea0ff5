#include "method/resampler.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "counts.hpp"

namespace stoker::class2d {
namespace {

/// What a cubic B-spline leaves of a wave of so many cycles for each of its knots.
double spline_response(double frequency) {
  const double angle = std::numbers::pi * frequency;
  return angle == 0 ? 1 : std::pow(std::sin(angle) / angle, 4);
}

/// The spline needs four knots for each of the shortest waves, and more would only cost time.
int knots_along(int box, double highest) {
  const auto needed = static_cast<std::size_t>(4 * (std::min(highest, 1.0) * box + 1));
  return std::min(2 * box, static_cast<int>(round_up(needed, 16)));
}

/// The first of the four knots around a place along one axis, and their weights.
struct Knots {
  /// The place counts from a knot that is at least one before it.
  explicit Knots(double place) : first(static_cast<int>(place) - 1) {
    constexpr float kSixth = 1.0F / 6;
    const float t = static_cast<float>(place - (first + 1)), s = 1 - t;
    weights = {s * s * s * kSixth, 4 * kSixth + t * t * (t / 2 - 1),
               4 * kSixth + s * s * (s / 2 - 1), t * t * t * kSixth};
  }

  int first;
  std::array<float, 4> weights{};
};

/// So many knots are repeated on each side of the periodic grid, so that no reader need wrap.
constexpr int kMargin = 2;

std::vector<float> with_margins(const std::vector<float>& grid, int side) {
  std::vector<float> wider;
  wider.reserve(static_cast<std::size_t>(side + 2 * kMargin) * (side + 2 * kMargin));
  for (int y = -kMargin; y < side + kMargin; ++y) {
    const auto line = grid.begin() + (y + side) % side * side;
    wider.insert(wider.end(), line + side - kMargin, line + side);
    wider.insert(wider.end(), line, line + side);
    wider.insert(wider.end(), line, line + kMargin);
  }
  return wider;
}

}  // namespace

Resampler::Resampler(std::size_t old_box, std::size_t new_box, const std::array<double, 4>& steps,
                     double highest, double gain)
    : old_box_(static_cast<int>(old_box)),
      new_box_(static_cast<int>(new_box)),
      side_(knots_along(old_box_, highest)),
      steps_(steps),
      old_fft_(old_box_),
      spline_fft_(side_) {
  const double box = old_box_, side = side_;
  for (int row = 0; row < old_box_; ++row) {
    const int y = 2 * row < old_box_ ? row : row - old_box_;
    for (int x = 0; 2 * x <= old_box_; ++x) {
      // The last wave along an axis has no sine, so it cannot be moved between the pixels.
      const bool is_kept =
          2 * x != old_box_ && 2 * row != old_box_ && std::hypot(x, y) <= highest * box + 0.5;
      const double response = spline_response(x / side) * spline_response(y / side);
      filter_.push_back(is_kept ? static_cast<float>(gain / (response * box * box)) : 0);
    }
  }
}

std::vector<float> Resampler::spline_of(std::span<const float> image) const {
  const std::vector<Complex> own = old_fft_.forward(image);
  std::vector<Complex> padded(static_cast<std::size_t>(side_) * (side_ / 2 + 1));
  const int reach = std::min(old_box_, side_) / 2 - 1;
  for (int y = -reach; y <= reach; ++y) {
    const int from = (y < 0 ? y + old_box_ : y) * (old_box_ / 2 + 1),
              to = (y < 0 ? y + side_ : y) * (side_ / 2 + 1);
    for (int x = 0; x <= reach; ++x) padded[to + x] = own[from + x] * filter_[from + x];
  }
  return with_margins(spline_fft_.backward(std::move(padded)), side_);
}

void Resampler::operator()(std::span<const float> image, std::span<float> result) const {
  const std::vector<float> spline = spline_of(image);
  const int half = new_box_ / 2, pitch = side_ + 2 * kMargin;
  const double knots_a_pixel = static_cast<double>(side_) / old_box_;
  // The old pixels reach half a step beyond their middles.
  const auto is_inside = [&](double place) { return place >= -0.5 && place < old_box_ - 0.5; };
  for (int y = -half; y < half; ++y) {
    for (int x = -half; x < half; ++x) {
      const double u = old_box_ / 2.0 + steps_[0] * x + steps_[1] * y,
                   v = old_box_ / 2.0 + steps_[2] * x + steps_[3] * y;
      std::array<float, 4> columns{};
      float& value = result[(y + half) * new_box_ + x + half];
      value = 0;
      if (!is_inside(u) || !is_inside(v)) continue;
      const Knots across(u * knots_a_pixel + kMargin), down(v * knots_a_pixel + kMargin);
      const float* corner = &spline[down.first * pitch + across.first];
      for (int j = 0; j < 4; ++j) {
#pragma omp simd
        for (int i = 0; i < 4; ++i) columns[i] += down.weights[j] * corner[j * pitch + i];
      }
      value = std::inner_product(columns.begin(), columns.end(), across.weights.begin(), 0.0F);
    }
  }
}

}  // namespace stoker::class2d
