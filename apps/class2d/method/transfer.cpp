#include "method/transfer.hpp"

#include <algorithm>
#include <cmath>

namespace stoker::class2d {
namespace {

double ctf_at(const layout::Ctf& ctf, layout::Pixel pixel, double less_turns,
              const Settings& settings) {
  const double x = pixel.x, y = pixel.y, k2 = x * x + y * y;
  const double turns = ctf.phase + k2 * (ctf.k2 + k2 * ctf.k4) + (x * x - y * y) * ctf.x2_less_y2 +
                       x * y * ctf.xy - less_turns;
  const double value =
      settings.keeps_first_peak && std::abs(turns) < 0.25 ? 1 : std::sin(kTurn * turns);
  return (settings.flips_phases ? std::abs(value) : value) * ctf.amplitude *
         std::exp(-ctf.decay * k2);
}

layout::Optics optics_of(const OpticsGroup& group, double pixel_size) {
  const std::vector<std::vector<double>>& terms = group.aberrations.terms();
  layout::Optics optics{group.is_premultiplied ? 1U : 0U, narrow(terms.size()), {}};
  float* next = optics.phase;
  for (std::size_t degree = 0; degree < terms.size(); ++degree) {
    for (const double term : terms[degree])
      *next++ = static_cast<float>(term / (kTurn * std::pow(pixel_size, degree)));
  }
  return optics;
}

/// A group with larger pixels than the set's says nothing of the shells that reach past its own
/// last wave.
double envelope_of(const OpticsGroup& group, const Geometry& geometry, std::size_t shell) {
  const double width = static_cast<double>(geometry.box) * geometry.pixel_size;
  const double own_radius = width / (2 * group.pixel_size), radius = static_cast<double>(shell);
  if (group.pixel_size > geometry.pixel_size && radius + 0.5 > own_radius) return 0;
  return group.mtf.at(radius / width);
}

}  // namespace

Transfers::Transfers(const ParticleSet& set, const Geometry& geometry, const Settings& settings)
    : set_(set), geometry_(geometry), settings_(settings) {
  const auto is_plain = [&](const OpticsGroup& group) {
    return !group.is_premultiplied && group.aberrations.terms().empty() && group.mtf.is_flat() &&
           group.pixel_size <= geometry.pixel_size;
  };
  if (std::ranges::all_of(set.optics_groups, is_plain)) return;
  for (const OpticsGroup& group : set.optics_groups) {
    optics.push_back(optics_of(group, geometry.pixel_size));
    for (std::size_t shell = 0; shell < geometry.shells(); ++shell)
      envelopes.push_back(group.box == 0 ? 0
                                         : static_cast<float>(envelope_of(group, geometry, shell)));
  }
}

Transfer Transfers::at(const Particle& particle, layout::Pixel pixel) const {
  if (optics.empty()) return {1, static_cast<float>(ctf_at(particle.ctf, pixel, 0, settings_))};
  const OpticsGroup& group = set_.optics_groups[particle.optics];
  const double width = static_cast<double>(geometry_.box) * geometry_.pixel_size;
  const auto [even, odd] = group.aberrations.at(pixel.x / width, pixel.y / width);
  double gain = ctf_at(particle.ctf, pixel, even / kTurn, settings_), whitening = 1;
  if (group.is_premultiplied) {
    whitening = 1 / std::sqrt(layout::premultiplied_variance(static_cast<float>(gain)));
    gain *= gain * whitening;
  }
  gain *= envelopes[particle.optics * geometry_.shells() + pixel.shell];
  return {Complex(std::polar(whitening, -odd)), static_cast<float>(gain)};
}

}  // namespace stoker::class2d
