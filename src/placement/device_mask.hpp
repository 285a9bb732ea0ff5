#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "placement/environment.hpp"

/// A device mask is the text in `Binding::device_mask`. It sums up the variables, such as
/// CUDA_VISIBLE_DEVICES, that decide which devices a process sees and asks for.
namespace stoker::placement {

std::string device_mask_in(const Environment& environment);

/// A mask for `local_rank` that has no device in common with any other.
std::string exclusive_mask(std::size_t local_rank);

/// The part of the mask that leaves a process a single device. Empty if there is none.
std::string single_device_in(std::string_view mask);

/// How many devices the mask lists, or 0 if it is not one plain list.
std::size_t listed_devices(std::string_view mask);

/// What a process with this mask calls device `index`, as a text that is equal for the same
/// physical device: device 0 of `1,0` is device 1 of `0,1`.
std::string device_key(std::string_view mask, std::size_t index);

}  // namespace stoker::placement
