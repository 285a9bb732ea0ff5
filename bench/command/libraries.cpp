// matmul and fft, beside the library that does their work.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstring>
#include <numbers>

#include "command/load_peers.hpp"
#include "command/report.hpp"
#include "scramble.hpp"
#include "stopwatch.hpp"

namespace stoker::bench {
namespace {

using Bytes = std::vector<char>;

/// Only of a finite one.
double value_of(Half half) {
  const int exponent = half.bits >> 10U & 31U;
  const int fraction = (half.bits & 1023U) + (exponent == 0 ? 0 : 1024);
  return std::ldexp(half.bits >> 15U == 0 ? fraction : -fraction, std::max(exponent, 1) - 25);
}

template <class T>
T element_of(const Bytes& bytes, std::size_t at) {
  T value;
  std::memcpy(&value, &bytes[at * sizeof(T)], sizeof(T));
  return value;
}

double number_at(const Bytes& bytes, NumberType type, std::size_t at) {
  if (type == NumberType::float16) return value_of(element_of<Half>(bytes, at));
  return type == NumberType::float32 ? element_of<float>(bytes, at) : element_of<double>(bytes, at);
}

/// Each has a random sign and fraction, and a magnitude between 0.5 and 1.
Bytes random_numbers(NumberType type, std::size_t count, unsigned seed) {
  const std::size_t width = size_of(type);
  const unsigned fraction_bits = width == 2 ? 10 : (width == 4 ? 23 : 52);
  const std::uint64_t exponent = width == 2 ? 14 : (width == 4 ? 126 : 1022);
  const std::uint64_t free_bits = 1ULL << (8 * width - 1) | ((1ULL << fraction_bits) - 1);
  Bytes bytes(count * width);
  for (std::size_t at = 0; at < bytes.size(); at += width) {
    const std::uint64_t bits =
        (scramble(std::uint64_t{seed} << 40U | at) & free_bits) | exponent << fraction_bits;
    std::memcpy(&bytes[at], &bits, width);
  }
  return bytes;
}

/// SYCL has no such libraries, so its peer takes another way to the same hardware.
Device device_for_peer(const Device& device) {
  if (device.info().backend != Backend::sycl) return device;
  for (std::vector<Device>& ways : survey().devices) {
    if (std::ranges::count(ways, device) == 0) continue;
    std::erase_if(ways, [](const Device& way) { return way.info().backend == Backend::sycl; });
    const auto same_driver = std::ranges::find_if(
        ways, [&](const Device& way) { return way.info().driver == device.info().driver; });
    if (!ways.empty()) return same_driver == ways.end() ? ways.front() : *same_driver;
  }
  throw Error(fmt::format("no other back end drives {}, so it has no peer", device.id()));
}

class LibraryBench {
 public:
  /// The peer has three buffers of `bytes`.
  LibraryBench(const Device& device, std::size_t bytes)
      : queue_(device),
        peer_queue_(device_for_peer(device)),
        bare_(open_bare_libraries(peer_queue_)),
        peer_memory_{bare_->allocate(bytes), bare_->allocate(bytes), bare_->allocate(bytes)} {}

  void time_product(NumberType type, std::size_t side, std::size_t batch, bool reduced) {
    const std::size_t count = batch * side * side;
    const MatmulShape shape{side, side, side, batch};
    const auto peer = [&](std::size_t at) {
      return Numbers(peer_memory_.at(at).slice(0, count * size_of(type)), type);
    };
    const auto bare_call = bare_->product(peer(0), peer(1), peer(2), shape, reduced);
    if (!bare_call) return;
    const Bytes a = random_numbers(type, count, 1);
    const Bytes b = random_numbers(type, count, 2);
    peer_queue_.upload(a, peer(0).bytes());
    peer_queue_.upload(b, peer(1).bytes());
    const Buffer<char> own_a = queue_.upload(a);
    const Buffer<char> own_b = queue_.upload(b);
    const Buffer<char> out = queue_.allocate<char>(a.size());
    const auto own_call = [&] {
      matmul(queue_, {own_a, type}, {own_b, type}, {out, type}, shape,
             {.reduced_precision = reduced});
    };

    const double rounding =
        reduced || type == NumberType::float16 ? 5e-3 : (size_of(type) == 4 ? 2e-5 : 1e-13);
    const auto is_right = [&](const Bytes& result, std::size_t at) {
      const std::size_t matrix = at - at % (side * side);
      double sum = 0;
      for (std::size_t step = 0; step < side; ++step) {
        sum += number_at(a, type, at - at % side + step) *
               number_at(b, type, matrix + step * side + at % side);
      }
      return std::abs(number_at(result, type, at) - sum) <= rounding * std::sqrt(side);
    };
    compare({fmt::format("matmul {}{} {} x {}^3", to_string(type), reduced ? " reduced" : "", batch,
                         side),
             "GFLOP/s", 2e-9 * count * side, count, bare_->product_library},
            own_call, out, bare_call, is_right);
  }

  /// The first size is the batch.
  void time_transform(const fft::Shape& shape) {
    std::size_t points = 1;
    fft::Options options;
    for (std::size_t axis = 1; axis < shape.size(); ++axis) {
      points *= shape[axis];
      options.axes.push_back(static_cast<int>(axis));
    }
    const std::size_t count = shape[0] * points;
    const Bytes x = random_numbers(NumberType::float32, 2 * count, 3);
    const View<char> peer_x = peer_memory_[0].slice(0, x.size());
    peer_queue_.upload(x, peer_x);
    const auto bare_call = bare_->transform(peer_x, peer_memory_[2].slice(0, x.size()), shape);
    const Buffer<char> own_x = queue_.upload(x);
    const Buffer<char> out = queue_.allocate<char>(x.size());
    const auto own_call = [&] {
      fft::fftn(queue_, untyped::view_as<Complex>(own_x), untyped::view_as<Complex>(out), shape,
                options);
    };

    const auto is_right = [&](const Bytes& result, std::size_t at) {
      const std::complex<double> found = element_of<Complex>(result, at);
      return std::abs(found - frequency_of(x, shape, points, at)) <= 1e-4 * std::sqrt(points);
    };
    compare({fmt::format("fft complex64 {}", fmt::join(shape, " x ")), "GB/s", 2e-9 * x.size(),
             count, bare_->transform_library},
            own_call, out, bare_call, is_right);
  }

  std::vector<Comparison> rows;

 private:
  using Complex = std::complex<float>;

  struct Case {
    std::string what;
    const char* unit;
    double amount;  ///< of the unit's work in one call
    std::size_t results;
    const char* library;
  };

  /// One element of the result by its definition, which sums one axis away after another.
  static std::complex<double> frequency_of(const Bytes& x, const fft::Shape& shape,
                                           std::size_t points, std::size_t at) {
    std::vector<std::complex<double>> sums(points);
    for (std::size_t step = 0; step < points; ++step)
      sums[step] = element_of<Complex>(x, at - at % points + step);
    for (std::size_t axis = shape.size() - 1; axis > 0; at /= shape[axis--]) {
      const std::size_t length = shape[axis];
      std::vector<std::complex<double>> fewer(sums.size() / length);
      std::vector<std::complex<double>> roots(length);
      for (std::size_t step = 0; step < length; ++step)
        roots[step] = std::polar(1.0, -2 * std::numbers::pi * (at * step % length) / length);
      for (std::size_t step = 0; step < sums.size(); ++step)
        fewer[step / length] += sums[step] * roots[step % length];
      sums = std::move(fewer);
    }
    return sums[0];
  }

  /// Seconds for each of as many calls as fill some 50 ms.
  static std::function<double()> timer(const Queue& queue, const std::function<void()>& call) {
    const auto time = [&queue, &call](std::size_t calls) {
      const Stopwatch watch;
      for (std::size_t made = 0; made < calls; ++made) call();
      queue.finish();
      return watch.seconds() / static_cast<double>(calls);
    };
    time(1);
    return [time, calls = 1 + static_cast<std::size_t>(0.05 / time(1))] { return time(calls); };
  }

  void compare(const Case& it, const std::function<void()>& own_call, const View<char>& out,
               const std::function<void()>& bare_call,
               const std::function<bool(const Bytes&, std::size_t)>& is_right) {
    const View<char> peer_out = peer_memory_[2].slice(0, out.size());
    queue_.fill(out, 0);
    peer_queue_.fill(peer_out, 0);
    const std::vector<double> seconds =
        interleaved_medians(9, {timer(queue_, own_call), timer(peer_queue_, bare_call)});
    const auto verify = [&](const Bytes& result, std::string_view whose) {
      constexpr std::size_t kSamples = 7;
      for (std::size_t sample = 0; sample <= kSamples; ++sample) {
        const std::size_t at = (it.results - 1) * sample / kSamples;
        if (!is_right(result, at))
          throw Error(fmt::format("{}: {}'s element {} is wrong", it.what, whose, at));
      }
    };
    verify(queue_.download(out), "Stoker");
    verify(peer_queue_.download(peer_out), it.library);
    rows.push_back({it.what, it.unit, it.amount / seconds[0], it.amount / seconds[1],
                    fmt::format("{} on {}", it.library, peer_queue_.device().id())});
  }

  const Queue queue_;
  const Queue peer_queue_;
  const std::unique_ptr<BareLibraries> bare_;
  const std::array<View<char>, 3> peer_memory_;
};

}  // namespace

void bench_libraries(const CommonOptions& common, std::size_t array_bytes) {
  const Device device = common.select_device();
  const bool is_cpu = device.info().kind == DeviceKind::cpu;
  const std::size_t bytes = array_bytes != 0 ? array_bytes : (is_cpu ? 16U : 1024U) << 20U;
  if (bytes < 8192) throw UsageError("--size must be 8KiB or more");
  LibraryBench bench(device, bytes);

  // A case that needs larger arrays is left out.
  for (const auto& [side, batch] : {std::pair{4096UL, 1UL}, {1024UL, 1UL}, {64UL, 256UL}}) {
    for (const NumberType type : {NumberType::float16, NumberType::float32, NumberType::float64}) {
      if (batch * side * side * size_of(type) > bytes) continue;
      if (type == NumberType::float64 && !device.info().has_double) continue;
      bench.time_product(type, side, batch, false);
      if (type == NumberType::float32) bench.time_product(type, side, batch, true);
    }
  }
  for (fft::Shape shape :
       {fft::Shape{1024}, {16384}, {1009}, {128, 128}, {256, 256}, {360, 360}, {256, 256, 256}}) {
    std::size_t batch = bytes / 8;
    for (const std::size_t length : shape) batch /= length;
    shape.insert(shape.begin(), batch);
    if (batch != 0) bench.time_transform(shape);
  }
  print_report(common, device, bench.rows);
}

}  // namespace stoker::bench
