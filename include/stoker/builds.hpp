#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>

#include "stoker/detail/export.hpp"

namespace stoker {

/// Where builds run. An application implements this to put them on its own threads.
class STOKER_API Executor {
 public:
  virtual ~Executor() = default;
  /// Runs `task` once, on any thread. Tasks do not throw.
  virtual void run(std::function<void()> task) = 0;
  /// How many tasks it can run at once.
  [[nodiscard]] virtual std::size_t concurrency() const = 0;
};

/// How builds are run and cached. `configure_builds` applies it.
struct BuildSettings {
  /// Builds that run at once. 0 follows the executor, or else the cores and the free memory.
  std::size_t workers = 0;
  /// Null means the built-in thread pool.
  std::shared_ptr<Executor> executor{};
  /// For tuning results too. Empty means STOKER_CACHE_DIR, or else `stoker` in the user's cache
  /// folder.
  std::filesystem::path cache_dir{};
  std::size_t cache_limit_bytes = std::size_t{2} << 30U;
  bool use_cache = true;
  bool batching = true;
  /// Whether a driver that builds one thing at a time may get help from other processes.
  bool worker_processes = true;
};

/// Sets how the builds that start from now on are run and cached, for the whole process.
STOKER_API void configure_builds(BuildSettings settings);

/// Waits until every build that has been started has ended and is in the cache.
STOKER_API void finish_builds();

/// Where the cache of builds is, and how full it is.
struct CacheInfo {
  std::filesystem::path directory;
  std::size_t programs = 0;
  std::size_t bytes = 0;
  std::size_t limit_bytes = 0;
};

/// Counts what the cache of builds holds now.
STOKER_API CacheInfo cache_info();
/// Removes the least recently used builds until at most `bytes` remain; 0 removes them all.
STOKER_API void prune_cache(std::size_t bytes);

}  // namespace stoker
