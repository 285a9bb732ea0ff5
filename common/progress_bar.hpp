#pragma once

#include <unistd.h>

#include <cstddef>
#include <cstdio>
#include <string>
#include <utility>

/// A bar on standard error. A terminal sees it grow in place; a log gets a line for each fifth.
/// With a total of 0 it shows nothing.
class ProgressBar {
 public:
  ProgressBar(std::string label, std::size_t total) : label_(std::move(label)), total_(total) {
    show(0);
  }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (in_place_ && total_ != 0) std::fputc('\n', stderr);
  }

  void show(std::size_t done) {
    constexpr std::size_t kWidth = 30;
    if (total_ == 0) return;
    const std::size_t filled = kWidth * done / total_;
    const std::size_t step = in_place_ ? done : filled * 5 / kWidth;
    if (std::exchange(shown_, step) == step) return;
    const std::string bar = std::string(filled, '#') + std::string(kWidth - filled, '.');
    std::fprintf(stderr, in_place_ ? "\r%s [%s] %zu/%zu" : "%s [%s] %zu/%zu\n", label_.c_str(),
                 bar.c_str(), done, total_);
  }

 private:
  const std::string label_;
  const std::size_t total_;
  const bool in_place_ = ::isatty(STDERR_FILENO) != 0;
  std::size_t shown_ = static_cast<std::size_t>(-1);
};
