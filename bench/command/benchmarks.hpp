#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "options.hpp"

/// Each benchmark checks its results, prints its figures, and throws if it fails.
namespace stoker::bench {

using cli::CommonOptions;
using cli::UsageError;

void bench_stream(const CommonOptions& common, std::size_t array_bytes);
void bench_pool(const CommonOptions& common, std::size_t many_blocks);
void replay_trace(const CommonOptions& common, const std::string& path, bool in_place);
void bench_graphs(const CommonOptions& common);

/// Without a count or a peer, it takes those that suit the device.
void bench_algorithms(const CommonOptions& common, std::size_t count, std::string peer_name);
void bench_cache(const CommonOptions& common);
void bench_groups(const CommonOptions& common);
void bench_batch(const CommonOptions& common);
void bench_libraries(const CommonOptions& common, std::size_t array_bytes);
void bench_allreduce(const CommonOptions& common, const std::string& transport,
                     std::size_t most_bytes);

struct BuildBenchOptions {
  std::vector<std::string> files;  ///< without any, it makes up small kernels
  std::size_t kernels = 0;
  std::string child;  ///< set in the processes that the benchmark starts
};
void bench_build(const CommonOptions& common, const BuildBenchOptions& options);
void bench_build_child(const CommonOptions& common, const BuildBenchOptions& options);

}  // namespace stoker::bench
