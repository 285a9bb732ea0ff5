#pragma once

#include <memory>
#include <stoker/stoker.hpp>

#include "peers/bare_algorithms.hpp"

namespace stoker::bench {

/// Stoker's own algorithms, in the form that its peers have.
std::unique_ptr<BareAlgorithms> stokers_algorithms(const Queue& queue);

/// Whether `result` is what the job must make of this input.
bool is_right(Job job, std::span<const float> floats, std::span<const std::uint32_t> keys,
              std::span<const std::uint32_t> result);

}  // namespace stoker::bench
