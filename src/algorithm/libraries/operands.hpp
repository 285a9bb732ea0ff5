#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "stoker/fft.hpp"

/// Kernels that bring operands into the form that a library takes, and results back.
namespace stoker::algorithm::libraries {

/// Of float32 or float64.
void scale_numbers(const Queue& queue, const Numbers& values, double factor);
/// From float16 to float32, or back.
void convert_halves(const Queue& queue, const Numbers& from, const Numbers& to);

/// One axis of a dense array that is gathered from another.
struct GatheredAxis {
  std::size_t size;
  std::size_t present;  ///< how many places the source has along it; any further ones are zero
  std::size_t stride;   ///< in the source, counted in real or complex numbers
};

/// Where each element of a dense array comes from. Its axes are stored fastest first, and those
/// that can be walked as one are merged: three transformed axes then leave at most seven.
struct Arrangement {
  static constexpr std::size_t kMostAxes = 7;

  /// `axes` are in C order. The last `mirrored_axes` of them hold the spectrum of a real signal,
  /// whose last axis has `signal_length` points. The result is then made exactly Hermitian, in the
  /// way that gives NumPy's inverse: frequencies past the middle of the last axis are conjugates of
  /// their opposites, and those at its start and its middle are the mean of the two.
  explicit Arrangement(std::span<const GatheredAxis> axes, std::size_t mirrored_axes = 0,
                       std::size_t signal_length = 0);

  /// Whether the array is just the start of its source.
  [[nodiscard]] bool is_plain() const;

  std::array<std::uint64_t, kMostAxes> size{};
  std::array<std::uint64_t, kMostAxes> present{};
  std::array<std::uint64_t, kMostAxes> stride{};
  std::uint64_t period = 0;
  std::uint32_t rank = 0;
  std::uint32_t mirrored = 0;
  std::uint32_t from_complex = 0;
  std::uint32_t to_complex = 0;
};

/// Fills `to` with multiples of the elements of `from`. A real number has no imaginary part, and a
/// complex one that goes to a real place loses its own.
void rearrange(const Queue& queue, const fft::Values& from, const fft::Values& to, Arrangement how,
               double factor);

}  // namespace stoker::algorithm::libraries
