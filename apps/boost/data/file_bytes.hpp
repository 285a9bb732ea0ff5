#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace stoker::boost {

/// A file's bytes, unzipped if they are gzip's. A plain file is mapped, so only what is looked at
/// is read.
class FileBytes {
 public:
  explicit FileBytes(const std::filesystem::path& path);

  [[nodiscard]] std::string_view view() const {
    return mapped_ ? std::string_view(mapped_.get(), size_) : read_;
  }

 private:
  std::shared_ptr<char> mapped_;
  std::size_t size_ = 0;
  std::string read_;
};

}  // namespace stoker::boost
