#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

/// What this process may use. `root` stands for `/`, so that tests can lay out their own.
namespace stoker {

/// The calling thread's affinity mask, in rising order.
std::vector<unsigned> allowed_cpus();

/// The container's CPU quota, or SIZE_MAX.
std::size_t core_quota(const std::filesystem::path& root = "/");

/// By both.
std::size_t usable_cores(const std::filesystem::path& root = "/");

/// By the kernel's estimate and the container's memory limit.
std::size_t free_memory(const std::filesystem::path& root = "/");

}  // namespace stoker
