#pragma once

#include <utility>

#include "base/numbers.hpp"
#include "language/target.hpp"

/// AMD's and Intel's GPUs as their own OpenCL drivers present them. `extensions` are those that the
/// vendor's compiler defines for the architecture.
namespace stoker::language {

/// A wavefront has 64 lanes on GCN and CDNA, and 32 on RDNA.
inline Target amd_target(std::size_t wavefront, std::vector<std::string> extensions) {
  return {.instructions = {Vendor::amd},
          .features = {.kind = DeviceKind::gpu,
                       .sub_group_size = wavefront,
                       .max_group_size = 256,
                       .local_memory_bytes = 64 * kKiB,
                       .has_images = true,
                       .has_exact_division = true,
                       .extensions = std::move(extensions)}};
}

/// Every one of Intel's GPUs runs sub-groups of 16. The largest group is that of Arc and later
/// ones; earlier ones have 256 or 512.
inline Target intel_target(std::vector<std::string> extensions) {
  return {.instructions = {Vendor::intel},
          .features = {.kind = DeviceKind::gpu,
                       .sub_group_size = 16,
                       .max_group_size = 1024,
                       .local_memory_bytes = 64 * kKiB,
                       .has_images = true,
                       .has_exact_division = true,
                       .extensions = std::move(extensions)}};
}

}  // namespace stoker::language
