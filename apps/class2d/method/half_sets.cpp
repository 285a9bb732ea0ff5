#include "method/half_sets.hpp"

#include <algorithm>
#include <cmath>

namespace stoker::class2d {
namespace {

/// What bilinear insertion would have put at a pixel of the unpadded transform.
Inserted gathered(std::span<const Inserted> sums, const Window& window, layout::Pixel pixel) {
  Inserted total{};
  for (int down = -1; down <= 1; ++down) {
    for (int across = -1; across <= 1; ++across) {
      const int x = 2 * pixel.x + across, sign = x < 0 ? -1 : 1;
      const Inserted& sum = sums[window.place(sign * x, sign * (2 * pixel.y + down))];
      const float share = (across == 0 ? 1.0F : 0.5F) * (down == 0 ? 1.0F : 0.5F);
      total += {share * sum.re, share * static_cast<float>(sign) * sum.im, share * sum.weight};
    }
  }
  return total;
}

}  // namespace

HalfSets::HalfSets(const Geometry& geometry)
    : geometry_(geometry), box_(static_cast<int>(geometry.box)), fft_(box_) {
  for (int y = 0; y < box_; ++y) {
    for (int x = 0; x < box_; ++x)
      mask_.push_back(geometry.mask[(y + box_ / 2) % box_ * box_ + (x + box_ / 2) % box_] /
                      static_cast<float>(geometry.mask.size()));
  }
  const auto taper = [&](std::size_t at) {
    const double u = std::numbers::pi * (static_cast<double>(at) / box_ - 0.5);
    return u == 0 ? 1 : std::pow(std::sin(u) / u, 2);
  };
  double area = 0;
  for (std::size_t at = 0; at < mask_.size(); ++at) {
    area += std::pow(geometry.mask[at], 2);
    noise_left_ +=
        std::pow(geometry.mask[at] * taper(at % geometry.box) * taper(at / geometry.box), 2);
  }
  noise_left_ /= area;
}

HalfSets::Average HalfSets::masked_average(std::span<const Inserted> sums,
                                           const Window& window) const {
  // This share of a shell's mean weight keeps down the noise where the CTFs have their zeros.
  constexpr double kDamping = 0.3;
  std::vector<Complex> transform(geometry_.box * geometry_.shells());
  std::vector<double> noise(geometry_.shells());
  std::vector<Inserted> ring;
  for (std::size_t shell = 0; shell <= window.radius; ++shell) {
    const auto pixels = std::span(geometry_.pixels)
                            .first(geometry_.shell_starts[shell + 1])
                            .subspan(geometry_.shell_starts[shell]);
    ring.clear();
    double weight = 0;
    for (const layout::Pixel pixel : pixels)
      weight += ring.emplace_back(gathered(sums, window, pixel)).weight;
    const double damping = kDamping * weight / geometry_.pixels_in(shell);
    for (std::size_t at = 0; damping > 0 && at < ring.size(); ++at) {
      const layout::Pixel pixel = pixels[at];
      const Complex value(std::complex<double>(ring[at].re, ring[at].im) /
                          (ring[at].weight + damping));
      noise[shell] += 2 * noise_left_ * ring[at].weight / std::pow(ring[at].weight + damping, 2);
      if (pixel.x == 0) transform[place({0, static_cast<short>(-pixel.y), 0})] = std::conj(value);
      transform[place(pixel)] = value;
    }
  }
  std::vector<float> image = fft_.backward(std::move(transform));
  std::ranges::transform(image, mask_, image.begin(), std::multiplies());
  return {fft_.forward(image), std::move(noise)};
}

std::vector<double> HalfSets::correlation(std::span<const Inserted> one,
                                          std::span<const Inserted> other,
                                          const Window& window) const {
  const Average first = masked_average(one, window), second = masked_average(other, window);
  std::vector<double> correlations(geometry_.shells());
  for (std::size_t shell = 0; shell <= window.radius; ++shell) {
    double cross = 0, first_power = 0, second_power = 0;
    for (std::size_t at = geometry_.shell_starts[shell]; at < geometry_.shell_starts[shell + 1];
         ++at) {
      const std::size_t point = place(geometry_.pixels[at]);
      const std::complex<double> a = first.transform[point], b = second.transform[point];
      cross += a.real() * b.real() + a.imag() * b.imag();
      first_power += a.real() * a.real() + a.imag() * a.imag();
      second_power += b.real() * b.real() + b.imag() * b.imag();
    }
    const double powers =
        std::max(first_power * second_power, first.noise[shell] * second.noise[shell]);
    if (cross != 0) correlations[shell] = cross / std::sqrt(powers);
  }
  return correlations;
}

std::vector<double> signal_of(const std::vector<double>& correlation,
                              const std::vector<double>& weights) {
  std::vector<double> variances(correlation.size());
  for (std::size_t shell = 0; shell < variances.size(); ++shell) {
    if (weights[shell] == 0) continue;
    const double below = correlation[shell == 0 ? 0 : shell - 1],
                 above = correlation[std::min(shell + 1, variances.size() - 1)];
    const double smooth = std::clamp((below + 2 * correlation[shell] + above) / 4, 0.0, 0.999);
    // All the members have twice the ratio of signal to noise that half of them have, and a padded
    // point has a quarter of a pixel's weight.
    variances[shell] = 2 * smooth / (1 - smooth) / (4 * weights[shell]);
  }
  return variances;
}

}  // namespace stoker::class2d
