#include "method/averages.hpp"

#include <algorithm>
#include <numbers>

namespace stoker::class2d {

Averages::Averages(const Geometry& geometry, bool are_turned)
    : box_(static_cast<int>(geometry.box)), side_(2 * box_), are_turned_(are_turned), fft_(side_) {
  for (int y = -box_ / 2; y < box_ / 2; ++y) {
    for (int x = -box_ / 2; x < box_ / 2; ++x) {
      const double u = std::numbers::pi * std::hypot(x, y) / side_;
      sharpening_.push_back(
          u == 0 || !are_turned ? 1 : static_cast<float>(std::pow(u / std::sin(u), 2)));
    }
  }
  shells_.resize(static_cast<std::size_t>(side_) * (box_ + 1));
  for (int y = -box_; y < box_; ++y) {
    for (int x = 0; x <= box_; ++x) shells_[place(x, y)] = shell_of(x / 2.0, y / 2.0);
  }
}

std::vector<Complex> Averages::padded_transform(std::span<const float> image) const {
  std::vector<float> grid(static_cast<std::size_t>(side_) * side_);
  const float scale = 1 / static_cast<float>(image.size());
  for (int y = 0; y < box_; ++y) {
    float* line = &grid[static_cast<std::size_t>((y - box_ / 2 + side_) % side_) * side_];
    for (int x = 0; x < box_; ++x)
      line[x < box_ / 2 ? x - box_ / 2 + side_ : x - box_ / 2] = image[y * box_ + x] * scale;
  }
  return fft_.forward(grid);
}

std::vector<float> Averages::image_of(std::vector<Complex> transform) const {
  const std::vector<float> grid = fft_.backward(std::move(transform));
  std::vector<float> image;
  for (int y = -box_ / 2; y < box_ / 2; ++y) {
    const float* line = &grid[static_cast<std::size_t>((y + side_) % side_) * side_];
    for (int x = -box_ / 2; x < box_ / 2; ++x) image.push_back(line[x < 0 ? x + side_ : x] / 4);
  }
  return image;
}

std::vector<float> Averages::sharpened(std::span<const float> image) const {
  std::vector<float> result(image.size());
  std::ranges::transform(image, sharpening_, result.begin(), std::multiplies());
  return result;
}

std::vector<Complex> Averages::reference_of(std::span<const float> average,
                                            const Window& window) const {
  const std::vector<Complex> transform = padded_transform(sharpened(average));
  std::vector<Complex> reference(window.size());
  const int reach = std::min(window.reach, box_);
  for (int y = -reach; y <= reach; ++y)
    std::copy_n(&transform[place(0, y)], reach + 1, &reference[window.place(0, y)]);
  return reference;
}

std::vector<double> Averages::tau2_of(std::span<const float> average) const {
  const std::vector<Complex> transform = padded_transform(sharpened(average));
  std::vector<double> powers(box_ / 2 + 1), counts(powers.size());
  for (std::size_t at = 0; at < transform.size(); ++at) {
    if (shells_[at] > box_ / 2) continue;
    powers[shells_[at]] += double{transform[at].real()} * transform[at].real() +
                           double{transform[at].imag()} * transform[at].imag();
    counts[shells_[at]] += 2;
  }
  std::ranges::transform(powers, counts, powers.begin(), std::divides());
  return powers;
}

template <class Visit>
void Averages::for_points(std::span<const Inserted> sums, const Window& window,
                          const Visit& visit) const {
  const int reach = std::min(window.reach, box_ - 1);
  for (int y = -reach; y <= reach; ++y) {
    for (std::size_t x = 0, first = place(0, y); x <= static_cast<std::size_t>(reach); ++x) {
      const auto shell = static_cast<std::size_t>(shells_[first + x]);
      if (shell <= window.radius) visit(sums[window.place(0, y) + x], shell, first + x);
    }
  }
}

std::vector<double> Averages::mean_weights(std::span<const Inserted> sums,
                                           const Window& window) const {
  std::vector<double> weights(box_ / 2 + 1), counts(weights.size());
  for_points(sums, window, [&](const Inserted& sum, std::size_t shell, std::size_t /*at*/) {
    weights[shell] += sum.weight;
    ++counts[shell];
  });
  for (std::size_t shell = 0; shell <= window.radius; ++shell) weights[shell] /= counts[shell];
  return weights;
}

void Averages::reconstruct(std::span<const Inserted> sums, const Window& window, double tau2_fudge,
                           Class& owner) const {
  const std::vector<double> weights = mean_weights(sums, window);
  std::vector<double> priors(weights.size());
  owner.ssnr.assign(weights.size(), 0);
  for (std::size_t shell = 0; shell <= window.radius && tau2_fudge != 0; ++shell) {
    // A padded point has a quarter of a pixel's weight.
    const double variance = 4 * tau2_fudge * owner.tau2[shell];
    owner.ssnr[shell] = variance * weights[shell];
    if (shell >= kFirstShellWithPrior)
      priors[shell] = variance > 0 ? 1 / variance : 1e3 * weights[shell];
  }
  // Unturned, an even point stands for four. The first averages, which have no prior, are always
  // turned.
  const float share = are_turned_ || tau2_fudge == 0 ? 1 : 0.25F;
  std::vector<Complex> transform(shells_.size());
  for_points(sums, window, [&](const Inserted& sum, std::size_t shell, std::size_t at) {
    const double denominator =
        std::max(share * sum.weight + priors[shell], 1e-3 * (weights[shell] + priors[shell]));
    if (denominator > 0)
      transform[at] = Complex(static_cast<float>(sum.re / denominator),
                              static_cast<float>(sum.im / denominator));
  });
  owner.average = sharpened(image_of(std::move(transform)));
}

void Averages::centre(std::vector<float>& average, double most_pixels, bool is_tube) const {
  std::complex<double> centroid;
  double mass = 0;
  for (int y = 0; y < box_; ++y) {
    for (int x = 0; x < box_; ++x) {
      const double value = std::max(average[y * box_ + x], 0.0F);
      centroid += value * std::complex<double>(x - box_ / 2.0, y - box_ / 2.0);
      mass += value;
    }
  }
  if (is_tube) centroid.real(0);
  if (centroid == 0.0) return;
  centroid *= std::min(1 / mass, most_pixels / std::abs(centroid));
  const auto wave = [&](double shift, int k) {
    return Complex(std::polar(1.0, 2 * std::numbers::pi * shift * k / side_));
  };
  std::vector<Complex> transform = padded_transform(average), along_x;
  for (int x = 0; x <= box_; ++x) along_x.push_back(wave(centroid.real(), x));
  for (int y = -box_; y < box_; ++y) {
    const Complex along_y = wave(centroid.imag(), y);
    Complex* line = &transform[place(0, y)];
    for (int x = 0; x <= box_; ++x) line[x] *= along_x[x] * along_y;
  }
  average = image_of(std::move(transform));
}

}  // namespace stoker::class2d
