#pragma once

#include <gtest/gtest.h>

#include <numeric>
#include <stoker/stoker.hpp>
#include <string>
#include <vector>

#include "expect_error.hpp"

/// Whether NVRTC compiles the device's kernels, as it does for SYCL on an NVIDIA GPU too.
inline bool compiles_cuda(const stoker::DeviceInfo& device) {
  return device.driver.starts_with("CUDA ") || device.backend == stoker::Backend::cuda;
}

/// The suite runs on the device that STOKER_DEVICE names.
class Conformance : public testing::Test {
 protected:
  /// `file` is in tests/conformance/kernels, which is the working directory.
  [[nodiscard]] stoker::Program program(const std::string& file,
                                        const stoker::BuildOptions& options = {}) const {
    stoker::Program built = device.build(stoker::Source::from_file(file), options);
    built.wait();
    return built;
  }
  [[nodiscard]] stoker::Kernel kernel(const std::string& name) const {
    return program("launches.cl").kernel(name);
  }

  template <class T>
  [[nodiscard]] stoker::Buffer<T> zeros(std::size_t count) const {
    auto buffer = queue.allocate<T>(count);
    queue.fill(buffer, T{});
    return buffer;
  }

  template <class T>
  static std::vector<T> counting(std::size_t count, T first = 0) {
    std::vector<T> values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
  }

  [[nodiscard]] bool has_wide_atomics() const {
    const auto answer = zeros<int>(1);
    queue.launch(kernel("has_wide_atomics"), {1}, answer);
    return queue.download(answer)[0] != 0;
  }

  /// Oclgrind interprets kernels, so it gets small cases.
  [[nodiscard]] bool is_simulated() const { return device.info().name.starts_with("Oclgrind"); }
  [[nodiscard]] bool is_rusticl() const { return device.info().driver.starts_with("rusticl"); }
  /// Keeps slow_copy busy for some tens of milliseconds.
  [[nodiscard]] unsigned slow_rounds() const { return is_simulated() ? 100 : 5'000'000; }

  const stoker::Device device = stoker::Device::select();
  const stoker::Queue queue{device};
};
