#pragma once

#include <cstddef>
#include <filesystem>

/// What this process may use. `root` stands for `/`, so that tests can lay out their own.
namespace stoker {

/// By the affinity mask and the container's CPU quota.
std::size_t usable_cores(const std::filesystem::path& root = "/");

/// By the kernel's estimate and the container's memory limit.
std::size_t free_memory(const std::filesystem::path& root = "/");

}  // namespace stoker
