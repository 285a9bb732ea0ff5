#pragma once

#include <sys/types.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace stoker {

/// Reads a whole file. Throws Error, naming the file, if it cannot or if it exceeds `max_bytes`.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes);

/// A file that appears under its name complete, on `commit`, or not at all. Opening one also
/// removes what killed writers have left in its folder.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path, mode_t mode = 0666);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  /// Makes the contents survive a power cut.
  void sync();
  void commit();

 private:
  [[noreturn]] void fail(int error) const;

  std::filesystem::path name_;  ///< as the caller gave it
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

}  // namespace stoker
