#include "method/helices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <stoker/error.hpp>

namespace stoker::class2d {
namespace {

/// Times a place in the image, it gives the distances along the axis and across it.
std::complex<double> turn_of(double axis) { return std::polar(1.0, axis * kTurn / 360); }

}  // namespace

Helices::Helices(const ParticleSet& set, const Geometry& geometry, const Settings& settings)
    : geometry_(geometry),
      settings_(settings),
      class_mask_(settings.tube_diameter > 0 && settings.has_level_tubes() ? mask_at(0)
                                                                           : geometry.mask) {
  if (!settings.uses_axes()) return;
  const StarTable& table = set.table;
  const auto prior = table.column("rlnAnglePsiPrior");
  // A search of all angles would let the classes turn, and a particle's angle with them.
  const bool has_angles =
      table.column("rlnAnglePsi") && (settings.limits_psi() || !settings.aligns);
  constexpr const char* kRemedy =
      "only rlnAnglePsi with --sigma_psi or --skip_align can stand for it";
  if (!prior && !has_angles)
    throw InvalidArgument(
        fmt::format("{} has no rlnAnglePsiPrior, which gives the direction of a segment's tube; {}",
                    table.file, kRemedy));
  constexpr double kNoPrior = 999;
  for (std::size_t row = 0; prior && row < table.rows(); ++row) {
    const double angle = table.number(row, *prior);
    if (angle == kNoPrior && !has_angles)
      table.fail(row, fmt::format("rlnAnglePsiPrior is 999, which means none; {}", kRemedy));
    priors_.push_back(angle == kNoPrior ? NAN : static_cast<float>(std::remainder(angle, 360)));
  }
}

float Helices::axis_of(std::size_t row, float psi) const {
  return priors_.empty() || std::isnan(priors_[row]) ? psi : priors_[row];
}

std::vector<float> Helices::mask_at(double axis) const {
  const std::complex<double> turn = turn_of(axis);
  const int half = static_cast<int>(geometry_.box / 2);
  std::vector<float> mask = geometry_.mask;
  auto value = mask.begin();
  for (int y = -half; y < half; ++y) {
    for (int x = -half; x < half; ++x) {
      const double across = std::abs(turn.imag() * x + turn.real() * y);
      const double beyond =
          std::clamp((across - tube_radius()) / double{layout::MASK_EDGE}, 0.0, 1.0);
      *value++ *= static_cast<float>((1 + std::cos(std::numbers::pi * beyond)) / 2);
    }
  }
  return mask;
}

void Helices::limit_origins(std::vector<Pose>& poses) const {
  for (std::size_t row = 0; settings_.limits_rise() && row < poses.size(); ++row) {
    Pose& pose = poses[row];
    const std::complex<double> turn = turn_of(axis_of(row, pose.psi));
    const double along = turn.real() * pose.x - turn.imag() * pose.y;
    const double excess = along - std::clamp(along, -half_rise(), half_rise());
    pose.x -= static_cast<float>(excess * turn.real());
    pose.y += static_cast<float>(excess * turn.imag());
  }
}

}  // namespace stoker::class2d
