#pragma once

#include <optional>
#include <string>

#include "base/child_process.hpp"
#include "compile/job.hpp"

namespace stoker::compile {

/// A second process with the same driver and device, which turns text into binaries.
///
/// It first sends the device's name. A request is the Math as one byte, then the text. A reply is
/// kBinary or kLog, then that.
class WorkerProcess {
 public:
  static constexpr char kBinary = 'b';
  static constexpr char kLog = 'l';

  /// Waits until it has opened the device, and throws Error if it cannot.
  explicit WorkerProcess(const Compiler& compiler);

  /// Empty if the process has died. Throws BuildError with the compiler's log.
  std::optional<std::string> binary(const backend::Compilation& compilation);

 private:
  ChildProcess process_;
};

}  // namespace stoker::compile
