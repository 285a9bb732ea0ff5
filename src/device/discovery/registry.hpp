#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "device/device_state.hpp"

namespace stoker::detail {

/// Where two back ends expose one device, the earlier is preferred.
inline constexpr std::array kBackends{Backend::cuda, Backend::opencl, Backend::sycl};

struct LoadedBackend {
  backend::Driver* driver = nullptr;
  std::vector<DeviceState*> devices;  ///< best first
  std::optional<MissingBackend> missing;
};

/// Loads the plug-in the first time.
const LoadedBackend& load_backend(Backend backend);

struct AdoptedQueue {
  DeviceState* device;
  std::unique_ptr<backend::Queue> queue;
};

AdoptedQueue adopt_queue(Backend backend, void* native);

}  // namespace stoker::detail
