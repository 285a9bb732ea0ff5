#include "byte_sizes.hpp"
#include "command/benchmarks.hpp"
#include "json.hpp"

namespace stoker::bench {

void bench_cache(const CommonOptions& common) {
  const Device device = common.select_device();
  const CacheMeasurement measured = measure_cache(device);
  if (common.json) {
    cli::Json samples = cli::Json::array();
    for (const auto& [bytes, speed] : measured.samples)
      samples.push_back({{"bytes", bytes}, {"bytes_per_second", speed}});
    return cli::print_json({{"device", device.id()},
                            {"reported_bytes", device.info().cache_bytes},
                            {"measured_bytes", measured.bytes},
                            {"samples", samples}});
  }
  fmt::print("{} ({})\n", device.info().name, device.id());
  for (const auto& [bytes, speed] : measured.samples)
    fmt::print("{:>12} {:>10.1f} GB/s\n", format_bytes(bytes), speed / 1e9);
  fmt::print("the driver reports {}\n", format_bytes(device.info().cache_bytes));
  if (measured.bytes == 0) return fmt::print("no size was clearly faster than memory\n");
  fmt::print("measured and stored {}\n", format_bytes(measured.bytes));
}

}  // namespace stoker::bench
