#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

#include "nvrtc/installed.hpp"

namespace stoker::nvrtc {

/// A loaded NVRTC. Its functions are declared here, as nvrtc.h has had them since CUDA 11.2, so
/// that a Stoker that was built without the toolkit can still check kernels. Each returns 0 if it
/// succeeds.
class Library {
 public:
  /// Loads it for good, the first time. Throws DeviceError if that fails.
  static const Library& of(const Installed& nvrtc);

  [[nodiscard]] std::vector<int> architectures() const;
  /// Throws DeviceError unless `result` is success.
  void require(int result) const;

  struct Program;
  /// The pair of functions that gives one product of a compilation.
  struct Product {
    int (*size)(Program*, std::size_t*);
    int (*bytes)(Program*, char*);
  };

  int (*create_program)(Program**, const char* text, const char* name, int headers,
                        const char* const* header_texts, const char* const* header_names) = nullptr;
  int (*compile_program)(Program*, int count, const char* const* options) = nullptr;
  int (*destroy_program)(Program**) = nullptr;
  const char* (*error_text)(int result) = nullptr;
  Product log{};
  Product cubin{};
  Product ptx{};

 private:
  explicit Library(const Installed& nvrtc);

  int (*count_architectures_)(int*) = nullptr;
  int (*list_architectures_)(int*) = nullptr;
};

/// The library of built-in functions that NVRTC loads for itself.
std::filesystem::path companion_of(const std::filesystem::path& library, Release release);

}  // namespace stoker::nvrtc
