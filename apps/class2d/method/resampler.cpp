#include "method/resampler.hpp"

#include <fftw3.h>

#include <cmath>
#include <complex>
#include <numbers>

namespace stoker::class2d {
namespace {

using Transform = std::vector<std::complex<float>>;

Transform transform_for(int box) {
  return Transform(static_cast<std::size_t>(box) * (box / 2 + 1));
}

fftwf_complex* points_of(Transform& transform) {
  return reinterpret_cast<fftwf_complex*>(transform.data());
}

/// What a cubic B-spline leaves of a wave of so many cycles for each of its knots.
double spline_response(double frequency) {
  const double angle = std::numbers::pi * frequency;
  return angle == 0 ? 1 : std::pow(std::sin(angle) / angle, 4);
}

/// The four knots around a place along one axis of a periodic grid, and their weights.
struct Knots {
  Knots(double place, int side) {
    const int below = static_cast<int>(std::floor(place));
    const float t = static_cast<float>(place - below), s = 1 - t;
    weights = {s * s * s / 6, (4 + t * t * (3 * t - 6)) / 6, (4 + s * s * (3 * s - 6)) / 6,
               t * t * t / 6};
    for (int at = 0; at < 4; ++at) places[at] = (below - 1 + at + side) % side;
  }

  std::array<float, 4> weights{};
  std::array<int, 4> places{};
};

}  // namespace

Resampler::Resampler(std::size_t old_box, std::size_t new_box, const std::array<double, 4>& steps,
                     double highest, double gain)
    : old_box_(static_cast<int>(old_box)), new_box_(static_cast<int>(new_box)), steps_(steps) {
  const double box = old_box_;
  for (int row = 0; row < old_box_; ++row) {
    const int y = 2 * row < old_box_ ? row : row - old_box_;
    for (int x = 0; 2 * x <= old_box_; ++x) {
      // The last wave along an axis has no sine, so it cannot be moved between the pixels.
      const bool is_kept =
          2 * x != old_box_ && 2 * row != old_box_ && std::hypot(x, y) <= highest * box + 0.5;
      const double response = spline_response(x / (2 * box)) * spline_response(y / (2 * box));
      filter_.push_back(is_kept ? static_cast<float>(gain / (response * box * box)) : 0);
    }
  }
  // An estimated plan is the same in every run, and so are its roundings.
  std::vector<float> grid(4 * old_box * old_box);
  Transform transform = transform_for(2 * old_box_);
  forward_.reset(
      ::fftwf_plan_dft_r2c_2d(old_box_, old_box_, grid.data(), points_of(transform), FFTW_ESTIMATE),
      ::fftwf_destroy_plan);
  backward_.reset(::fftwf_plan_dft_c2r_2d(2 * old_box_, 2 * old_box_, points_of(transform),
                                          grid.data(), FFTW_ESTIMATE),
                  ::fftwf_destroy_plan);
}

std::vector<float> Resampler::spline_of(std::span<const float> image) const {
  // The copy has the alignment that the plan was made for.
  std::vector<float> grid(image.begin(), image.end());
  Transform own = transform_for(old_box_), padded = transform_for(2 * old_box_);
  ::fftwf_execute_dft_r2c(forward_.get(), grid.data(), points_of(own));
  const int width = old_box_ / 2 + 1;
  for (int row = 0; row < old_box_; ++row) {
    const int padded_row = 2 * row < old_box_ ? row : row + old_box_;
    for (int x = 0; x < width; ++x)
      padded[padded_row * (old_box_ + 1) + x] = own[row * width + x] * filter_[row * width + x];
  }
  grid.resize(4 * image.size());
  ::fftwf_execute_dft_c2r(backward_.get(), points_of(padded), grid.data());
  return grid;
}

void Resampler::operator()(std::span<const float> image, std::span<float> result) const {
  const std::vector<float> spline = spline_of(image);
  const int side = 2 * old_box_, half = new_box_ / 2;
  const auto is_inside = [&](double place) { return place >= -1 && place < side - 1; };
  for (int y = -half; y < half; ++y) {
    for (int x = -half; x < half; ++x) {
      const double u = old_box_ + 2 * (steps_[0] * x + steps_[1] * y),
                   v = old_box_ + 2 * (steps_[2] * x + steps_[3] * y);
      float& sum = result[(y + half) * new_box_ + x + half];
      sum = 0;
      if (!is_inside(u) || !is_inside(v)) continue;
      const Knots across(u, side), down(v, side);
      for (int j = 0; j < 4; ++j) {
        const float* line = &spline[down.places[j] * side];
        for (int i = 0; i < 4; ++i)
          sum += down.weights[j] * across.weights[i] * line[across.places[i]];
      }
    }
  }
}

}  // namespace stoker::class2d
