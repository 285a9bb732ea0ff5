#pragma once

#include <complex>
#include <span>

#include "method/geometry.hpp"
#include "method/host_fft.hpp"

namespace stoker::class2d {

/// The part of a twice-padded transform that a radius needs: x from 0 to `reach`, y as far both
/// ways.
struct Window {
  explicit Window(std::size_t its_radius)
      : radius(its_radius), reach(2 * static_cast<int>(radius) + 2) {}

  [[nodiscard]] std::size_t size() const {
    return static_cast<std::size_t>(reach + 1) * (2 * reach + 1);
  }
  [[nodiscard]] std::size_t place(int x, int y) const {
    return static_cast<std::size_t>(y + reach) * (reach + 1) + x;
  }

  std::size_t radius;
  int reach;
};

/// A point of a window, as particles were inserted there.
struct Inserted {
  Inserted& operator+=(const Inserted& other) {
    return *this = {re + other.re, im + other.im, weight + other.weight};
  }

  float re, im, weight;
};

/// Between class averages and their padded transforms, on the host. Threads may share it.
class Averages {
 public:
  /// Unless spectra are turned, they meet only the even points, and no interpolation blurs them.
  Averages(const Geometry& geometry, bool are_turned);

  /// Point (2x, 2y) is the image's own (x, y).
  [[nodiscard]] std::vector<Complex> padded_transform(std::span<const float> image) const;
  [[nodiscard]] Complex at(const std::vector<Complex>& transform, int x, int y) const {
    return transform[place(x, y)];
  }

  /// Ready for bilinear interpolation.
  [[nodiscard]] std::vector<Complex> reference_of(std::span<const float> average,
                                                  const Window& window) const;
  /// Half the mean power of each shell.
  [[nodiscard]] std::vector<double> tau2_of(std::span<const float> average) const;
  /// Of a padded point, by shell.
  [[nodiscard]] std::vector<double> mean_weights(std::span<const Inserted> sums,
                                                 const Window& window) const;
  /// Sets the class's average and its SSNR. A fudge of 0 leaves out the prior.
  void reconstruct(std::span<const Inserted> sums, const Window& window, double tau2_fudge,
                   Class& owner) const;
  /// The share of a shell's signal and noise that the prior of `reconstruct` left in the average.
  [[nodiscard]] static double share_kept(const Class& owner, std::size_t shell) {
    return shell < kFirstShellWithPrior ? 1 : owner.ssnr[shell] / (1 + owner.ssnr[shell]);
  }
  /// Moves the centroid of the positive pixels towards the origin. A tube along x has no middle
  /// along it, and is moved only across.
  void centre(std::vector<float>& average, double most_pixels, bool is_tube) const;

 private:
  static constexpr std::size_t kFirstShellWithPrior = 5;

  [[nodiscard]] std::size_t place(int x, int y) const {
    return static_cast<std::size_t>((y + side_) % side_) * (side_ / 2 + 1) + x;
  }
  /// Calls `visit(sum, shell, place)` for the window's points that lie within its radius.
  template <class Visit>
  void for_points(std::span<const Inserted> sums, const Window& window, const Visit& visit) const;
  [[nodiscard]] std::vector<float> sharpened(std::span<const float> image) const;
  [[nodiscard]] std::vector<float> image_of(std::vector<Complex> transform) const;

  int box_, side_;
  bool are_turned_;
  HostFft fft_;
  std::vector<float> sharpening_;
  std::vector<int> shells_;  ///< of a whole padded transform's points
};

}  // namespace stoker::class2d
