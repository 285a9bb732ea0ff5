#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace stoker::class2d {

inline constexpr std::size_t kLargestBox = 2048;

/// `NUMBER@FILE`, or the name of a file alone.
struct ImageName {
  /// `text` must outlive it. Throws if the number is not one from 1.
  explicit ImageName(std::string_view text);

  std::string_view stack;
  std::optional<std::size_t> image;  ///< from 0
};

/// An open MRC stack of square images. Errors name the file.
class MrcStack {
 public:
  explicit MrcStack(std::string path);

  /// `index` counts from 0. Throws for a pixel that is not finite.
  void read(std::size_t index, std::span<float> pixels);

  std::size_t box = 0, count = 0;
  double pixel_size = 0;  ///< in Å, or 0 if the header does not say

 private:
  [[noreturn]] void fail(std::string_view message) const;

  std::string path_;
  std::shared_ptr<std::FILE> file_;
  int mode_ = 0;
  bool is_swapped_ = false, has_unsigned_bytes_ = false;
  std::size_t start_ = 0, image_bytes_ = 0;
  std::vector<unsigned char> raw_;
};

/// A stack in mode 2.
std::string encode_mrc(std::span<const float> images, std::size_t box, double pixel_size);

}  // namespace stoker::class2d
