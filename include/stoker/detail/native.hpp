#pragma once

#include <cstddef>

#include "stoker/queue.hpp"

/// What the interop headers call. Handles cross as void*, so the library sees no vendor header.
namespace stoker::detail {

STOKER_API Queue wrap_queue(Backend backend, void* native);
STOKER_API void* native_queue(const Queue& queue, Backend backend);
STOKER_API void require_backend(const Memory& memory, Backend backend);
STOKER_API Memory native_memory(const Queue& queue, Backend backend, void* base, std::size_t count,
                                std::size_t element_bytes);

// For exchanging memory with other CUDA libraries.
STOKER_API Queue default_cuda_queue(const Device& device);
STOKER_API void finish_cuda_context(const Device& device);

/// Waits for the work that `submit` puts on the queue, and gives its time by the best clock there
/// is.
STOKER_API double time_work(const Queue& queue, const std::function<void()>& submit);

}  // namespace stoker::detail
