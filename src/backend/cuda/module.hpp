#pragma once

#include <memory>
#include <string>

#include "backend/backend.hpp"
#include "backend/cuda/api.hpp"
#include "nvrtc/compile.hpp"

namespace stoker::backend::cuda {

std::shared_ptr<Module> load_module(const DeviceContext& owner, nvrtc::Compiled compiled);

}  // namespace stoker::backend::cuda
