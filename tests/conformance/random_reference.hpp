#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <numbers>
#include <type_traits>

/// The random series as docs/random.md defines them, one number at a time, on the host.
namespace random_reference {

using Words = std::array<std::uint32_t, 4>;
__extension__ using Product = unsigned __int128;

inline Words philox(Words counter, std::array<std::uint32_t, 2> key) {
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = 0xD2511F53UL * counter[0];
    const std::uint64_t second = 0xCD9E8D57UL * counter[2];
    counter = {static_cast<std::uint32_t>(second >> 32) ^ counter[1] ^ key[0],
               static_cast<std::uint32_t>(second),
               static_cast<std::uint32_t>(first >> 32) ^ counter[3] ^ key[1],
               static_cast<std::uint32_t>(first)};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  return counter;
}

template <class T>
using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
template <class T>
constexpr int kWidth = 8 * sizeof(T);

enum Distribution : std::uint32_t { kUniform, kNormal, kIntegers };

/// The word at the place `index` of T's series.
template <class T>
Bits<T> word(Distribution distribution, std::uint64_t seed, std::uint64_t index,
             std::uint32_t attempt = 0) {
  constexpr std::size_t kLanes = 16 / sizeof(T);
  const auto block = std::bit_cast<std::array<std::uint32_t, 2>>(index / kLanes);
  const std::uint32_t series = 2 * distribution + (sizeof(T) == 8 ? 1 : 0);
  const Words words = philox({block[0], block[1], series, attempt},
                             std::bit_cast<std::array<std::uint32_t, 2>>(seed));
  return std::bit_cast<std::array<Bits<T>, kLanes>>(words)[index % kLanes];
}

template <class T>
T uniform(std::uint64_t seed, std::uint64_t index) {
  constexpr int kDigits = std::numeric_limits<T>::digits;
  return std::ldexp(static_cast<T>(word<T>(kUniform, seed, index) >> (kWidth<T> - kDigits)),
                    -kDigits);
}

template <class T>
T integer(std::uint64_t seed, std::uint64_t index, T bound) {
  const Product words = Product{1} << kWidth<T>;
  const Product span = bound == 0 ? words : bound;
  for (std::uint32_t attempt = 0;; ++attempt) {
    const Product product = word<T>(kIntegers, seed, index, attempt) * span;
    if (product % words >= words % span) return static_cast<T>(product / words);
  }
}

/// Box and Muller's u and v, exactly. v is less its nearest whole number of quarters.
struct Polar {
  long double u;
  long double quarter_turns;
  int quadrant;  ///< of the angle whose cosine is wanted
};

/// For the first or the second of the two numbers that two words make.
template <class T>
Polar polar_of_words(Bits<T> first, Bits<T> second, bool is_second) {
  const auto fraction = [](Bits<T> bits) {
    return std::ldexp(static_cast<long double>(bits | 1), -kWidth<T>);
  };
  const long double quarters = 4 * fraction(second);
  const long double whole = std::round(quarters);
  // A sine is the cosine of three quarter turns more.
  return {fraction(first), quarters - whole, (static_cast<int>(whole) + (is_second ? 3 : 0)) % 4};
}

template <class T>
Polar polar(std::uint64_t seed, std::uint64_t index) {
  return polar_of_words<T>(word<T>(kNormal, seed, index & ~1UL), word<T>(kNormal, seed, index | 1),
                           index % 2 == 1);
}

template <class T>
T in_quadrant(int quadrant, T cosine, T sine) {
  return std::array{cosine, -sine, -cosine, sine}.at(quadrant);
}

/// What a normal number stands for, from the host's own functions.
inline long double true_normal(const Polar& point) {
  const auto [u, quarter_turns, quadrant] = point;
  const long double angle = quarter_turns * std::numbers::pi_v<long double> / 2;
  return std::sqrt(-2 * std::log(u)) * in_quadrant(quadrant, std::cos(angle), std::sin(angle));
}

/// Horner's rule, with the coefficients for floats or those for doubles.
template <class T>
T polynomial(T x, std::initializer_list<float> floats, std::initializer_list<double> doubles) {
  T sum = 0;
  for (const T coefficient : std::get<sizeof(T) / 8>(std::pair(floats, doubles)))
    sum = std::fma(sum, x, coefficient);
  return sum;
}

template <class T>
T squared_radius(long double u) {
  int doublings = 0;
  while (std::ldexp(u, doublings) < std::sqrt(0.5L)) ++doublings;
  const auto f = static_cast<T>(std::ldexp(u, doublings) - 1);
  const T ratio = polynomial(f,
                             {0.15347283F, -0.25445345F, 0.2625511F, -0.2840971F, 0.3325329F,
                              -0.40002468F, 0.5000156F, -0.6666666F, 0.99999994F, -2},
                             {0.04865234983642882,
                              -0.11295628147077554,
                              0.12414992077587904,
                              -0.10816276350600723,
                              0.10698477994650685,
                              -0.11650140477292605,
                              0.12533742282057825,
                              -0.13347492870330924,
                              0.14284356289862732,
                              -0.15383692502990243,
                              0.16666683719210243,
                              -0.1818185303905847,
                              0.20000000587296102,
                              -0.2222222145992688,
                              0.24999999976459264,
                              -0.28571428580452785,
                              0.33333333333618304,
                              -0.3999999999995107,
                              0.4999999999999887,
                              -0.6666666666666674,
                              1,
                              -2});
  return std::fma(f, ratio, static_cast<T>(doublings) * (2 * std::numbers::ln2_v<T>));
}

template <class T>
T square_root(T x) {
  const auto guess = static_cast<Bits<T>>(sizeof(T) == 4 ? 0x5F376000 : 0x5FE6EC0000000000);
  const T inverse = std::bit_cast<T>(guess - std::bit_cast<Bits<T>>(x) / 2);
  T root = x * inverse;
  T half_inverse = inverse / 2;
  for (int steps = sizeof(T) == 4 ? 2 : 3; steps > 0; --steps) {
    const T error = std::fma(-root, half_inverse, T{0.5});
    root = std::fma(root, error, root);
    half_inverse = std::fma(half_inverse, error, half_inverse);
  }
  return std::fma(std::fma(-root, root, x), half_inverse, root);
}

/// A normal number, to the bit.
template <class T>
T normal(std::uint64_t seed, std::uint64_t index) {
  const auto [u, quarter_turns, quadrant] = polar<T>(seed, index);
  const auto t = static_cast<T>(quarter_turns);
  const T sine = t * polynomial(t * t, {-0.004602149F, 0.07968022F, -0.6459635F, 1.5707964F},
                                {5.633933781537854e-08, -3.59864335298231e-06,
                                 0.0001604411507421909, -0.004681754132340976, 0.07969262624604301,
                                 -0.6459640975062443, 1.5707963267948966});
  const T cosine = polynomial(
      t * t, {0.0009067399F, -0.020861529F, 0.2536694F, -1.2337005F, 1},
      {-6.329396344967424e-09, 4.710678405505227e-07, -2.5202039028029178e-05,
       0.0009192602745468447, -0.020863480763340773, 0.2536695079010478, -1.2337005501361697, 1});
  return square_root(squared_radius<T>(u)) * in_quadrant(quadrant, cosine, sine);
}

}  // namespace random_reference
