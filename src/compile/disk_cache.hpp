#pragma once

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "language/preprocessor.hpp"
#include "language/signature.hpp"
#include "stoker/builds.hpp"

namespace stoker::compile {

/// What the cache knows of one source. Sources that were compiled together share one binary.
struct Entry {
  std::string binary_hash;
  std::size_t index = 0;  ///< the source's place in that binary
  std::vector<language::Signature> kernels;
  language::Dependencies dependencies;
  std::string why_as_written{};
};

/// The `builds` folder of a cache directory. Every file is checksummed and renamed into place.
/// Nothing here throws: a cache that cannot be read or written only costs time, and is noted as a
/// fallback. Thread-safe.
class DiskCache {
 public:
  DiskCache(const std::filesystem::path& directory, std::size_t limit_bytes);

  /// Empty if it is absent or damaged, or an included file has changed.
  [[nodiscard]] std::optional<Entry> find(const std::string& key) const;
  [[nodiscard]] std::optional<std::string> binary(const std::string& hash) const;
  void store_binary(const std::string& hash, std::string_view binary);
  void store(const std::string& key, const Entry& entry);
  /// False if nothing can be stored, so that a binary is not worth asking the driver for.
  [[nodiscard]] bool writable() const;

  /// Tells other processes that this one is building `key`; false if another already is. The kernel
  /// drops a claim when its process dies.
  [[nodiscard]] bool claim(const std::string& key) const;
  void release(const std::string& key) const;

  [[nodiscard]] CacheInfo info() const;
  /// Returns false if some file could not be removed.
  bool prune(std::size_t bytes) const;  // NOLINT(modernize-use-nodiscard)

 private:
  [[nodiscard]] std::optional<std::string> read(const std::string& name) const;
  void write(const std::string& name, std::string_view payload);
  [[nodiscard]] bool lock(const std::string& key, short type) const;

  const std::filesystem::path folder_;
  const std::size_t limit_bytes_;
  std::atomic<std::size_t> unchecked_bytes_;  ///< written since the size was last checked
};

}  // namespace stoker::compile
