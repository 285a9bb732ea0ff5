#include "method/aberrations.hpp"

#include <cmath>
#include <numbers>

namespace stoker::class2d {
namespace {

double binomial(int count, int chosen) {
  double ways = 1;
  for (int at = 1; at <= chosen; ++at) ways = ways * (count - chosen + at) / at;
  return ways;
}

double sign_of_power(int power) { return power % 2 == 0 ? 1 : -1; }

}  // namespace

std::size_t Aberrations::order_of(std::size_t count, Parity parity) {
  std::size_t order = parity;
  for (; count > order + 1; order += 2) count -= order + 1;
  return order;
}

/// Adds r^degree times cos(m θ), or times sin(-m θ) if m is negative. That is a power of x² + y²
/// times the real or the imaginary part of a power of x + iy.
void Aberrations::add_wave(double weight, int degree, int m) {
  if (weight == 0) return;
  while (std::ssize(terms_) <= degree) terms_.emplace_back(terms_.size() + 1);
  const int waves = std::abs(m), squares = (degree - waves) / 2;
  for (int of_waves = m < 0 ? 1 : 0; of_waves <= waves; of_waves += 2) {
    for (int of_squares = 0; of_squares <= squares; ++of_squares) {
      terms_[degree][of_waves + 2 * of_squares] += weight * sign_of_power(of_waves / 2) *
                                                   binomial(waves, of_waves) *
                                                   binomial(squares, of_squares);
    }
  }
}

void Aberrations::add_zernike(std::span<const double> weights, Parity parity) {
  int n = parity, m = -n;
  for (const double weight : weights) {
    const int steps = (n - std::abs(m)) / 2;
    for (int step = 0; step <= steps; ++step) {
      const double radial =
          sign_of_power(step) * binomial(n - step, step) * binomial(n - 2 * step, steps - step);
      add_wave(weight * radial, n - 2 * step, m);
    }
    m += 2;
    if (m <= n) continue;
    n += 2;
    m = -n;
  }
}

void Aberrations::add_beam_tilt(double x, double y, double wavelength,
                                double spherical_aberration) {
  const double coma = -2 * std::numbers::pi * spherical_aberration * wavelength * wavelength;
  add_wave(coma * x, 3, 1);
  add_wave(coma * y, 3, -1);
}

Aberrations::Phases Aberrations::at(double x, double y) const {
  Phases phases{};
  for (std::size_t degree = 0; degree < terms_.size(); ++degree) {
    double value = 0, power = 1;
    for (const double term : terms_[degree]) {
      value = value * x + term * power;
      power *= y;
    }
    (degree % 2 == 0 ? phases.even : phases.odd) += value;
  }
  return phases;
}

double wavelength_at(double volts) {
  return 12.2643247 / std::sqrt(volts * (1 + 0.978466e-6 * volts));
}

}  // namespace stoker::class2d
