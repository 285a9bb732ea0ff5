#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

/// NVIDIA's compiler library. It needs no GPU and no driver, and any release from 12.4 on may be
/// used, whichever toolkit Stoker was built with.
namespace stoker::nvrtc {

/// A release of CUDA, as its driver counts them: 12040 is 12.4.
struct Release {
  int number = 0;

  [[nodiscard]] int major_version() const { return number / 1000; }
  [[nodiscard]] std::string text() const;
  auto operator<=>(const Release&) const = default;
};

constexpr Release kOldestRelease{12040};

/// One NVRTC on this machine.
struct Installed {
  std::filesystem::path library;
  Release release;
  std::uintmax_t bytes = 0;          ///< of the library, which tells patches of one release apart
  std::vector<int> architectures{};  ///< that it compiles for, in rising order, as 90 for sm_90
};

/// Every NVRTC that can be found, the usual one first. With STOKER_NVRTC_DIR, only those there.
///
/// NVRTC is large, and a start from the cache must not load it, so all this is told from the names
/// of its files. One is loaded only if it is newer than Stoker and may know `architecture` although
/// Stoker does not.
std::vector<Installed> find_installed(int architecture);

/// What Stoker knows that a release compiles for. A later release than it knows may have more.
std::vector<int> known_architectures(Release release);

}  // namespace stoker::nvrtc
