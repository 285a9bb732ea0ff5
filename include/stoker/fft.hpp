#pragma once

#include <complex>
#include <concepts>
#include <cstddef>
#include <string_view>
#include <vector>

#include "stoker/numbers.hpp"
#include "stoker/queue.hpp"

/// Fourier transforms with the names and conventions of `numpy.fft`, of any length.
///
///     const stoker::fft::Shape shape{100, 64, 48};  // 100 images
///     const auto spectra = queue.allocate<std::complex<float>>(100 * 64 * 25);
///     stoker::fft::rfft2(queue, images, spectra, shape);
///     stoker::fft::irfft2(queue, spectra, images, {100, 64, 25}, {.lengths = {64, 48}});
///
/// The work is cuFFT's or VkFFT's, so a result is accurate but its bits vary by device.
namespace stoker::fft {

/// The sizes of a dense array in C order.
using Shape = std::vector<std::size_t>;

/// Which direction is divided by the number of points. `ortho` divides both by its square root.
enum class Norm { backward, ortho, forward };

/// The lengths, the axes and the scaling of a transform.
struct Options {
  /// NumPy's `n` or `s`: the length of the transform along each axis, to which the input is cut or
  /// padded with zeros. By default it is the input's, or 2 (m - 1) for m frequencies of a real
  /// signal.
  std::vector<std::size_t> lengths{};
  /// At most three, by default the last ones. A negative one counts from the end. The other axes
  /// are the batch.
  std::vector<int> axes{};
  Norm norm = Norm::backward;
};

/// Real or complex numbers, of float or double. Any View or Buffer of those converts to it.
struct Values {
  // NOLINTBEGIN(google-explicit-constructor): passed as a plain buffer
  template <std::floating_point T>
  Values(const View<T>& view) : Values(view, false) {}
  template <std::floating_point T>
  Values(const View<std::complex<T>>& view) : Values(View<T>(detail::Access::memory(view)), true) {}
  // NOLINTEND(google-explicit-constructor)
  Values(const Numbers& its_parts, bool are_pairs) : parts(its_parts), is_complex(are_pairs) {}

  Numbers parts;  ///< a complex number's real part comes before its imaginary one
  bool is_complex;
};

/// The type of the twelve functions below.
class STOKER_API Function {
 public:
  /// `name` must outlive this. Unless it is one of theirs, each use throws InvalidArgument.
  constexpr explicit Function(std::string_view name) : name_(name) {}

  /// Transforms `x`, which has that shape, and leaves it unchanged unless it is `out` too. That is
  /// allowed where both are complex and of one size. The call does not wait for the queue.
  void operator()(const Queue& queue, const Values& x, const Values& out, const Shape& shape,
                  const Options& options = {}) const;

  /// The shape of `out`.
  [[nodiscard]] Shape result_shape(const Shape& shape, const Options& options = {}) const;

 private:
  std::string_view name_;
};

inline constexpr Function fft{"fft"};        ///< Complex, along one axis.
inline constexpr Function ifft{"ifft"};      ///< The inverse of `fft`.
inline constexpr Function fft2{"fft2"};      ///< Complex, along two axes.
inline constexpr Function ifft2{"ifft2"};    ///< The inverse of `fft2`.
inline constexpr Function fftn{"fftn"};      ///< Complex, along up to three axes.
inline constexpr Function ifftn{"ifftn"};    ///< The inverse of `fftn`.
inline constexpr Function rfft{"rfft"};      ///< Real, along one axis.
inline constexpr Function irfft{"irfft"};    ///< The inverse of `rfft`.
inline constexpr Function rfft2{"rfft2"};    ///< Real, along two axes.
inline constexpr Function irfft2{"irfft2"};  ///< The inverse of `rfft2`.
inline constexpr Function rfftn{"rfftn"};    ///< Real, along up to three axes.
inline constexpr Function irfftn{"irfftn"};  ///< The inverse of `rfftn`.

}  // namespace stoker::fft
