#pragma once

#include <array>
#include <cstdint>

#include "stoker/image.hpp"

/// How the host passes images and samplers to cuda/library/image.cuh, which samples in software.
namespace stoker::language {

/// The library's `__pixels` has the same layout.
struct SoftwareImage {
  char* pixels;                      ///< row after row with no gaps, aligned for a whole pixel
  std::array<std::int32_t, 3> size;  ///< an array's layers follow its last axis; the rest are 1
  ChannelOrder order;
  ChannelType channel_type;
};

/// The sum of the `CLK_` constants that a kernel would write for this sampler.
inline std::uint32_t sampler_bits(const Sampler& sampler) {
  const std::uint32_t filter = sampler.filter == Filter::linear ? 0x20 : 0x10;
  return filter + 2 * static_cast<std::uint32_t>(sampler.addressing) + (sampler.normalized ? 1 : 0);
}

}  // namespace stoker::language
