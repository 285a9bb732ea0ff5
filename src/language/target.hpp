#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "stoker/device_info.hpp"

namespace stoker::language {

/// The language that a compiler takes.
enum class Dialect { opencl_c, cuda_cpp };

enum class Vendor { none, nvidia, amd, intel };

/// Whose own instructions and built-in functions a kernel may use. This does not follow from the
/// dialect: NVIDIA's OpenCL takes inline PTX, and Mesa's rusticl takes nothing of AMD's.
struct Instructions {
  Vendor vendor = Vendor::none;
  int architecture = 0;  ///< NVIDIA's compute capability, such as 90 for sm_90

  /// The architecture for inline PTX, or 0 where that does not work.
  [[nodiscard]] int ptx() const { return vendor == Vendor::nvidia ? architecture : 0; }
};

/// What a kernel may count on in the device and its driver.
struct Features {
  DeviceKind kind = DeviceKind::cpu;
  bool has_pointers = false;  ///< a buffer is passed as an address, so it needs no hidden offset
  std::size_t sub_group_size = 1;
  std::size_t max_group_size = 256;
  std::size_t local_memory_bytes = 32768;
  bool has_images = false;
  bool has_exact_division = false;
  /// A group that has started keeps running while others wait for it. OpenCL does not promise that,
  /// but NVIDIA does for its GPUs from sm_70, whichever driver launches the kernel.
  bool has_group_progress = false;
  /// An item's loops end without an error after 65,535 rounds in all, as on Mesa's llvmpipe.
  bool limits_loops = false;
  /// OpenCL's names, in every dialect. They tell of `double` and of the atomics.
  std::vector<std::string> extensions{};

  [[nodiscard]] bool has(std::string_view extension) const {
    return std::ranges::find(extensions, extension) != extensions.end();
  }
};

/// What the front end writes for. The three facts are separate, and code asks for the one that it
/// needs. A target is a plain value, so it can be named and compiled for without its device.
struct Target {
  Dialect dialect = Dialect::opencl_c;
  Instructions instructions{};
  Features features{};
};

}  // namespace stoker::language
