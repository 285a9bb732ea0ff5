#pragma once

#include <memory>

#include "backend/cuda/api.hpp"
#include "backend/graphs.hpp"

namespace stoker::backend::cuda {

std::unique_ptr<Graph> make_graph(const DeviceContext& owner, CUstream stream);

/// Keeps `kept` until a graph of the program's, and all that was made of it, is gone.
void keep_with_graph(const DeviceContext& owner, CUgraph graph, const std::shared_ptr<void>& kept);

}  // namespace stoker::backend::cuda
