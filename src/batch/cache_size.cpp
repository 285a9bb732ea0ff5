#include "batch/cache_size.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "embedded/batch.hpp"
#include "stoker/detail/native.hpp"
#include "tune/store.hpp"

namespace stoker {
namespace batch {

std::size_t knee(std::span<const CacheMeasurement::Sample> samples) {
  using Sample = CacheMeasurement::Sample;
  constexpr double kClearlyFaster = 1.25;
  if (samples.size() < 3) return 0;
  const double memory =
      std::ranges::max(samples.last(3), {}, &Sample::bytes_per_second).bytes_per_second;
  const auto last_above = [&](double speed) {
    const auto found = std::find_if(samples.rbegin(), samples.rend(), [&](const Sample& sample) {
      return sample.bytes_per_second > speed;
    });
    return found == samples.rend() ? 0 : found->bytes;
  };
  const std::size_t edge = last_above(memory * kClearlyFaster);
  if (edge == 0) return 0;
  // Far smaller sets would show the speed of a nearer cache.
  double cached = 0;
  for (const Sample& sample : samples) {
    if (sample.bytes >= edge / 4) cached = std::max(cached, sample.bytes_per_second);
  }
  return last_above((memory + cached) / 2);
}

namespace {

tune::Key key_for(const Device& device) {
  return tune::key_for(device.info(), "cache", "cache size", "");
}

}  // namespace
}  // namespace batch

std::size_t cache_bytes(const Device& device) {
  auto stored = tune::find(batch::key_for(device)).value_or(tune::Record{});
  return parse_number<std::size_t>(stored.best.values["bytes"]).value_or(device.info().cache_bytes);
}

CacheMeasurement measure_cache(const Device& device) {
  constexpr std::size_t kRunBytes = 16 * kKiB;
  constexpr int kRounds = 5;
  const DeviceInfo& info = device.info();
  const bool cpu = info.kind == DeviceKind::cpu;
  const std::size_t largest =
      std::bit_floor(std::min({kGiB, info.max_allocation_bytes, info.memory_bytes / 4}));
  const std::size_t group = cpu ? 1 : 256;
  const Queue queue(device, {.timed = true});
  const Kernel kernel = device.kernel(embedded::cache_probe_cl, "read_around",
                                      {.defines = {{"GROUP", std::to_string(group)}}});
  const auto data = queue.allocate<std::uint32_t>(largest / 4, {.tag = "stoker cache probe"});
  queue.fill(data, 1);
  const auto wrong = queue.upload(std::array{0U});

  CacheMeasurement measured;
  for (std::size_t power = 256 * kKiB; power <= largest; power *= 2) {
    for (std::size_t bytes = power; bytes < 2 * power && bytes <= largest; bytes += power / 4)
      measured.samples.push_back({bytes, 0});
  }
  // In turns, so that another program's burst does not look like an edge.
  for (int round = 0; round < kRounds; ++round) {
    for (auto& [bytes, speed] : measured.samples) {
      const auto read = [&, runs = bytes / kRunBytes](std::size_t total) {
        queue.launch(kernel, {total / kRunBytes * group}, data, static_cast<std::uint32_t>(runs),
                     wrong);
      };
      const std::size_t total = std::max(bytes, cpu ? 256 * kMiB : 4 * kGiB);
      read(bytes);
      speed = std::max(speed,
                       static_cast<double>(total) / detail::time_work(queue, [&] { read(total); }));
    }
  }
  if (queue.download(wrong)[0] != 0)
    throw DeviceError(fmt::format("{} read wrong data while measuring its cache", device.id()));
  measured.bytes = batch::knee(measured.samples);
  if (measured.bytes != 0)
    tune::save({batch::key_for(device), true, {{{"bytes", std::to_string(measured.bytes)}}}});
  return measured;
}

}  // namespace stoker
