#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "backend/backend.hpp"
#include "compile/disk_cache.hpp"
#include "language/translation.hpp"

namespace stoker::compile {

/// One context's compiler. It lives as long as the process.
class Compiler {
 public:
  Compiler(backend::Context& context, const backend::Description& description,
           std::string device_id, std::vector<std::string> its_worker_command);

  /// Names everything that decides a build's result, but for the files that it includes.
  [[nodiscard]] std::string key(const Source& source, const BuildOptions& options) const;
  /// Loads a cached binary once, however many sources share it. Null if it is unusable.
  std::shared_ptr<backend::Module> load(const std::string& binary_hash, const DiskCache& cache);

  backend::Context& context;
  const backend::Description& description;
  const std::string device_id;
  const std::vector<std::string> worker_command;  ///< starts a WorkerProcess

 private:
  struct Loaded {
    std::mutex mutex;
    std::weak_ptr<backend::Module> module;
  };

  const std::string identity_;
  std::mutex mutex_;
  std::map<std::string, Loaded> loaded_;
};

struct Built {
  std::shared_ptr<backend::Module> module;
  std::size_t index = 0;  ///< the source's place in the module
  std::vector<language::Signature> kernels;
  std::optional<language::Dependencies> dependencies;  ///< empty if they are unknown
  bool from_cache = false;
  /// If portable source had to be compiled as written, what went wrong with its translation.
  std::string why_as_written{};
};

/// The build of one source. Until it is done, only the worker that holds it may change it.
struct Job {
  Job(Compiler& its_compiler, Source its_source, BuildOptions its_options, std::string its_key)
      : compiler(its_compiler),
        source(std::move(its_source)),
        options(std::move(its_options)),
        key(std::move(its_key)) {}

  Compiler& compiler;
  const Source source;
  const BuildOptions options;
  const std::string key;
  std::shared_ptr<DiskCache> cache;  ///< null if caching is off

  std::optional<language::Translation> translation;  ///< empty if it must be built as written
  std::exception_ptr error;
  Built built;
  std::atomic<bool> done{false};

  /// The scheduler's, under its mutex.
  std::optional<std::chrono::steady_clock::time_point> awaited_since;
  std::optional<std::chrono::steady_clock::time_point> deferred_since;
};

using JobPointer = std::shared_ptr<Job>;

}  // namespace stoker::compile
