#pragma once

#include <optional>
#include <span>
#include <string>

#include "nvrtc/installed.hpp"

namespace stoker::nvrtc {

/// How kernels are compiled for one GPU.
struct Plan {
  std::optional<Installed> nvrtc{};  ///< empty if none can serve
  int architecture = 0;              ///< the GPU's own, or for PTX an earlier one
  bool is_ptx = false;               ///< the driver finishes the compilation
  /// Without an NVRTC, why not and what to install. With one, why this is not the usual way, or
  /// empty if it is.
  std::string message{};

  /// Everything of the plan that decides a binary, for the cache's key.
  [[nodiscard]] std::string identity() const;
};

/// Chooses among the NVRTCs, of which the first is the usual one, by NVIDIA's rules:
///
/// - Machine code loads on any driver of its NVRTC's major version, or of a later one.
/// - PTX loads only on a driver that is at least as new as its NVRTC, but then runs on every later
///   architecture too.
///
/// Machine code from any NVRTC goes before PTX. Without a `driver`, nothing is going to run, and
/// only machine code for the architecture itself will do.
Plan plan_for(int architecture, std::optional<Release> driver, std::span<const Installed> nvrtcs);

}  // namespace stoker::nvrtc
