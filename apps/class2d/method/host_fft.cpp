// Stockham's algorithm, on several rows or columns at once: each lane of a vector holds a line of
// its own, so no butterfly moves a value between lanes.

#include "method/host_fft.hpp"

#include <algorithm>
#include <numbers>

namespace stoker::class2d {
namespace {

constexpr std::size_t kLanes = 4;
using Lanes = float __attribute__((vector_size(kLanes * sizeof(float))));

/// One point of each of the lines.
struct Points {
  Points operator+(const Points& other) const { return {re + other.re, im + other.im}; }
  Points operator-(const Points& other) const { return {re - other.re, im - other.im}; }
  Points operator*(Complex by) const {
    return {re * by.real() - im * by.imag(), re * by.imag() + im * by.real()};
  }
  [[nodiscard]] Points times_minus_i() const { return {im, -re}; }
  [[nodiscard]] Points conjugate() const { return {re, -im}; }

  Lanes re, im;
};

/// Puts the `count` numbers at `first`, `first + step` and so on in the lanes, and 0 in the rest.
Points gathered(const Complex* first, std::size_t step, std::size_t count) {
  const auto at = [&](std::size_t lane) { return lane < count ? first[lane * step] : Complex(); };
  const Complex a = at(0), b = at(1), c = at(2), d = at(3);
  return {Lanes{a.real(), b.real(), c.real(), d.real()},
          Lanes{a.imag(), b.imag(), c.imag(), d.imag()}};
}

void scatter(const Points& points, Complex* first, std::size_t step, std::size_t count) {
#pragma GCC unroll 4
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    if (lane < count) first[lane * step] = {points.re[lane], points.im[lane]};
  }
}

class Lines {
 public:
  explicit Lines(std::span<const Complex> roots)
      : roots_(roots), points_(roots.size()), spare_(roots.size()) {}

  Points& operator[](std::size_t at) { return points_[at]; }

  /// The padding of an image, and the part of a transform beyond its window, need no work.
  [[nodiscard]] bool are_zero() const {
    return std::ranges::all_of(points_, [](const Points& points) {
      const auto is_set = (points.re != 0) | (points.im != 0);
      return (is_set[0] | is_set[1] | is_set[2] | is_set[3]) == 0;
    });
  }

  void transform() {
    for (std::size_t done = 1; done < points_.size();) {
      const std::size_t left = points_.size() / done;
      std::size_t radix = left % 4 == 0 ? 4 : 2;
      while (left % radix != 0) ++radix;
      for (std::size_t at = 0; at < left / radix; ++at) {
        const Points* from = &points_[at * done];
        Points* to = &spare_[at * done * radix];
        if (radix == 4) {
          butterflies_of_four(from, to, done, at * done);
        } else {
          butterflies(radix, from, to, done, at * done);
        }
      }
      points_.swap(spare_);
      done *= radix;
    }
  }

 private:
  /// Makes `count` butterflies that share their twiddle factors, the powers of root `turn`.
  void butterflies_of_four(const Points* from, Points* to, std::size_t count,
                           std::size_t turn) const {
    const std::size_t gap = points_.size() / 4;
    const Complex once = roots_[turn], twice = roots_[2 * turn], thrice = roots_[3 * turn];
    for (std::size_t at = 0; at < count; ++at) {
      const Points a = from[at], b = from[at + gap], c = from[at + 2 * gap], d = from[at + 3 * gap];
      const Points even = a + c, odd = b + d, near = a - c, far = (b - d).times_minus_i();
      to[at] = even + odd;
      to[at + count] = (near + far) * once;
      to[at + 2 * count] = (even - odd) * twice;
      to[at + 3 * count] = (near - far) * thrice;
    }
  }

  /// The same for any prime, by the definition of the transform.
  void butterflies(std::size_t radix, const Points* from, Points* to, std::size_t count,
                   std::size_t turn) const {
    const std::size_t size = points_.size(), gap = size / radix;
    for (std::size_t output = 0; output < radix; ++output) {
      for (std::size_t at = 0; at < count; ++at) {
        Points sum = from[at];
        for (std::size_t input = 1, root = 0; input < radix; ++input) {
          root += output * gap;
          if (root >= size) root -= size;
          sum = sum + from[at + input * gap] * roots_[root];
        }
        to[at + output * count] = sum * roots_[output * turn];
      }
    }
  }

  std::span<const Complex> roots_;
  std::vector<Points> points_, spare_;
};

}  // namespace

HostFft::HostFft(int side) : side_(static_cast<std::size_t>(side)), width_(side_ / 2 + 1) {
  for (int k = 0; k < side; ++k)
    roots_.emplace_back(std::polar(1.0, -2 * std::numbers::pi * k / side));
}

// An inverse transform is the conjugate of the forward transform of the conjugate.
void HostFft::along_y(std::span<Complex> transform, bool is_inverse) const {
  Lines columns(roots_);
  const auto turned = [&](const Points& it) { return is_inverse ? it.conjugate() : it; };
  for (std::size_t x = 0; x < width_; x += kLanes) {
    const std::size_t count = std::min(kLanes, width_ - x);
    for (std::size_t y = 0; y < side_; ++y)
      columns[y] = turned(gathered(&transform[y * width_ + x], 1, count));
    if (columns.are_zero()) continue;
    columns.transform();
    for (std::size_t y = 0; y < side_; ++y)
      scatter(turned(columns[y]), &transform[y * width_ + x], 1, count);
  }
}

// Along x, two real rows make one complex line. Their transforms are its even and its odd part.
std::vector<Complex> HostFft::forward(std::span<const float> image) const {
  std::vector<Complex> transform(side_ * width_);
  Lines rows(roots_);
  for (std::size_t y = 0; y < side_; y += 2 * kLanes) {
    const std::size_t pairs = std::min(kLanes, (side_ - y) / 2);
    for (std::size_t x = 0; x < side_; ++x) {
      const auto at = [&](std::size_t row) {
        return row < 2 * pairs ? image[(y + row) * side_ + x] : 0.0F;
      };
      rows[x] = {Lanes{at(0), at(2), at(4), at(6)}, Lanes{at(1), at(3), at(5), at(7)}};
    }
    if (rows.are_zero()) continue;
    rows.transform();
    for (std::size_t x = 0; x < width_; ++x) {
      const Points own = rows[x], mirrored = rows[x == 0 ? 0 : side_ - x].conjugate();
      const Points even = own + mirrored, odd = (own - mirrored).times_minus_i();
      scatter({even.re / 2, even.im / 2}, &transform[y * width_ + x], 2 * width_, pairs);
      scatter({odd.re / 2, odd.im / 2}, &transform[(y + 1) * width_ + x], 2 * width_, pairs);
    }
  }
  along_y(transform, false);
  return transform;
}

std::vector<float> HostFft::backward(std::vector<Complex> transform) const {
  along_y(transform, true);
  std::vector<float> image(side_ * side_);
  Lines rows(roots_);
  for (std::size_t y = 0; y < side_; y += 2 * kLanes) {
    const std::size_t pairs = std::min(kLanes, (side_ - y) / 2);
    for (std::size_t x = 0; x < width_; ++x) {
      const Points first = gathered(&transform[y * width_ + x], 2 * width_, pairs),
                   second = gathered(&transform[(y + 1) * width_ + x], 2 * width_, pairs);
      if (x == 0 || x == width_ - 1) {
        // These two points of a real row are real.
        rows[x] = {first.re, -second.re};
      } else {
        rows[x] = (first - second.times_minus_i()).conjugate();
        rows[side_ - x] = first + second.times_minus_i();
      }
    }
    rows.transform();
    for (std::size_t lane = 0; lane < pairs; ++lane) {
      float* line = &image[(y + 2 * lane) * side_];
      for (std::size_t x = 0; x < side_; ++x) {
        line[x] = rows[x].re[lane];
        line[side_ + x] = -rows[x].im[lane];
      }
    }
  }
  return image;
}

}  // namespace stoker::class2d
