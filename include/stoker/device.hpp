#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "stoker/device_info.hpp"
#include "stoker/kernel.hpp"
#include "stoker/pool.hpp"
#include "stoker/program.hpp"

namespace stoker {

/// A device as one back end drives it. A cheap handle, safe to share between threads.
class STOKER_API Device {
 public:
  /// The device that STOKER_DEVICE names, or else the best one. Unless the name has an index, each
  /// rank of a job gets its own: see placement.hpp.
  static Device select();
  /// The device of that name. A name is `auto`, or a back end, a kind and an index, each optional:
  /// `cpu`, `cuda:0`, `sycl:gpu:1`.
  static Device select(std::string_view name);

  /// The name that selects this device again, such as `opencl:cpu:0`.
  [[nodiscard]] const std::string& id() const;
  /// Its name, its memory and its limits, as the driver reports them.
  [[nodiscard]] const DeviceInfo& info() const;
  /// The pool that its queues take this kind of memory from.
  [[nodiscard]] Pool pool(MemoryKind kind = MemoryKind::device) const;
  /// Whether its queues can make an Image.
  [[nodiscard]] bool has_images() const;

  /// Builds `source`, or finds it in the cache, and returns the kernel called `name`.
  [[nodiscard]] Kernel kernel(std::string_view source, std::string_view name,
                              const BuildOptions& options = {}) const;
  /// Starts a build and returns at once.
  [[nodiscard]] Program build(Source source, const BuildOptions& options = {}) const;
  /// Starts many builds and returns at once, one program for each source.
  [[nodiscard]] std::vector<Program> build_all(std::vector<Source> sources,
                                               const BuildOptions& options = {}) const;

  bool operator==(const Device&) const = default;

 private:
  friend detail::Access;
  explicit Device(detail::DeviceState* state) : state_(state) {}
  detail::DeviceState* state_;
};

/// A back end that offers no device here.
struct MissingBackend {
  Backend backend;
  std::string reason;
  std::string remedy;
};

/// What `survey` found.
struct Survey {
  /// One entry for each physical device, best first. An entry holds each way to drive that device,
  /// the preferred one first.
  std::vector<std::vector<Device>> devices;
  std::vector<MissingBackend> missing;
};

/// Loads every back end and reports what it finds.
STOKER_API Survey survey();

}  // namespace stoker
