#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string_view>

#include "stoker/files.hpp"

namespace stoker {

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
