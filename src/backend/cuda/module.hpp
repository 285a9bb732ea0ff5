#pragma once

#include <memory>
#include <string>

#include "backend/backend.hpp"
#include "backend/cuda/api.hpp"

namespace stoker::backend::cuda {

std::shared_ptr<Module> load_module(const Site& site, std::string cubin);

}  // namespace stoker::backend::cuda
