#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace stoker::trace {

/// A file of this process that `stoker profile` reads afterwards. It is written through a shared
/// mapping, so what was appended survives any crash and costs no system call. Only the end of the
/// file is mapped, and no descriptor stays open for the program to trip over. Not thread-safe.
class Spool {
 public:
  Spool(std::string_view folder, std::string_view extension);
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  /// The first byte must not be zero. It is stored last, so a reader never sees half a record.
  void append(std::string_view record);

  /// Room for `bytes`, all zeros, that is valid until the next call. If the file cannot grow, this
  /// says so on standard error once, and is null from then on.
  char* claim(std::size_t bytes);

 private:
  /// Returns 0, or the error's number.
  int move_window(std::size_t bytes);

  std::string path_;
  int error_ = 0;
  std::span<char> window_;
  std::size_t window_start_ = 0;
  std::size_t size_ = 0;
};

}  // namespace stoker::trace
