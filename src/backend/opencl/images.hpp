#pragma once

#include <memory>

#include "backend/opencl/program.hpp"

namespace stoker::backend::opencl {

/// Null for a device without images. `owner` must outlive it.
std::unique_ptr<Images> make_images(const DeviceContext& owner, const Description& description);

}  // namespace stoker::backend::opencl
