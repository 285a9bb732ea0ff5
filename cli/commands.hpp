#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "options.hpp"

/// Each command prints its result, and throws if it fails.
namespace stoker::cli {

void list_devices(const CommonOptions& common);
void show_placement(const CommonOptions& common, const std::string& map);

struct RunOptions {
  std::string file;
  std::string kernel;
  std::string range;
  std::string group;
  std::vector<std::string> arguments;
};
void run_kernel(const CommonOptions& common, const SourceOptions& source,
                const RunOptions& options);

struct TuneOptions {
  std::vector<std::string> parameters;
  std::vector<std::string> constraints;
  std::vector<std::string> references;
  Budget budget;
  std::uint64_t seed = 0;
  double tolerance = 1e-4;
  double timeout = 10;
  bool fresh = false;
  bool check_writes = true;
  std::string csv;
  std::string svg;
  std::string replay;
  std::vector<std::string> command_line;  ///< to start the process that runs the candidates
  bool is_child = false;
};
void tune_kernel(const CommonOptions& common, const SourceOptions& source, const RunOptions& run,
                 const TuneOptions& options);
void replay_measured_space(const CommonOptions& common, const TuneOptions& options);

void list_tuning(const CommonOptions& common);
void export_tuning_to(const std::string& path);
void import_tuning_from(const std::string& path);

void build_files(const CommonOptions& common, const SourceOptions& source,
                 const std::vector<std::string>& files, std::size_t jobs);

void show_cache(const CommonOptions& common);
/// Without a size, to the cache's own limit.
void prune_cache_to(const CommonOptions& common, std::optional<std::size_t> bytes);

/// Replaces this process with the benchmarks' program. `arguments` is that program's argv.
[[noreturn]] void run_benchmarks(char** arguments);

}  // namespace stoker::cli
