#pragma once

#include <string>
#include <vector>

#include "stoker/device_info.hpp"

namespace stoker::language {

/// What the front end must know of the compiler and device that it writes for.
struct Target {
  bool is_cuda = false;       ///< the compiler takes CUDA C++, not OpenCL C
  bool has_pointers = false;  ///< a buffer is passed as an address, so it needs no hidden offset
  DeviceKind kind = DeviceKind::cpu;
  int ptx_architecture = 0;  ///< 90 for sm_90; 0 where inline PTX does not work
  std::size_t sub_group_size = 1;
  bool has_images = false;
  bool has_exact_division = false;
  std::vector<std::string> extensions{};
};

}  // namespace stoker::language
