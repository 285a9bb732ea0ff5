#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "options.hpp"

/// Each command prints its result, and throws if it fails.
namespace stoker::cli {

void list_devices(const CommonOptions& common);

struct RunOptions {
  std::string file;
  std::string kernel;
  std::string range;
  std::string group;
  std::vector<std::string> arguments;
};
void run_kernel(const CommonOptions& common, const SourceOptions& source,
                const RunOptions& options);

void build_files(const CommonOptions& common, const SourceOptions& source,
                 const std::vector<std::string>& files, std::size_t jobs);

void show_cache(const CommonOptions& common);
/// Without a size, to the cache's own limit.
void prune_cache_to(const CommonOptions& common, std::optional<std::size_t> bytes);

void bench_stream(const CommonOptions& common, std::size_t array_bytes);
void bench_pool(const CommonOptions& common, std::size_t many_blocks);
void replay_allocations(const CommonOptions& common, const std::string& trace);

struct BuildBenchOptions {
  std::vector<std::string> files;  ///< without any, it makes up small kernels
  std::size_t kernels = 0;
  std::string child;  ///< set in the processes that the benchmark starts
};
void bench_build(const CommonOptions& common, const BuildBenchOptions& options);
void bench_build_child(const CommonOptions& common, const BuildBenchOptions& options);

}  // namespace stoker::cli
