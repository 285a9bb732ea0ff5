#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "backend/cuda/api.hpp"

namespace stoker::backend::cuda {

/// Destroys the stream at the end only if `owned`.
std::unique_ptr<Queue> make_queue(const DeviceContext& owner, CUstream stream, bool owned);

}  // namespace stoker::backend::cuda
