#pragma once

#include <span>
#include <vector>

namespace stoker::class2d {

/// A phase in radians, as a polynomial in the frequency in 1/Å. With RELION's signs, its odd part
/// is added to the phase of an image's transform, and its even part is taken from that of the CTF.
class Aberrations {
 public:
  enum Parity { kEven, kOdd };
  struct Phases {
    double even, odd;
  };

  /// The order of the last of so many Zernike terms, of which there is at least one.
  static std::size_t order_of(std::size_t count, Parity parity);

  /// The terms go by their order n, and within it by m from -n to n. They are not normalised, and
  /// a negative m is a sine.
  void add_zernike(std::span<const double> weights, Parity parity);
  /// The tilt is in radians, and the lengths are in Å.
  void add_beam_tilt(double x, double y, double wavelength, double spherical_aberration);

  [[nodiscard]] Phases at(double x, double y) const;
  /// By degree, and within it by the power of y. It is empty if there are no aberrations.
  [[nodiscard]] const std::vector<std::vector<double>>& terms() const { return terms_; }

 private:
  void add_wave(double weight, int degree, int m);

  std::vector<std::vector<double>> terms_;
};

/// Of electrons, in Å.
double wavelength_at(double volts);

}  // namespace stoker::class2d
