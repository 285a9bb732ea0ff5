#pragma once

#include <atomic>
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
  /// The same at a low priority, and as the last thing that the process does. A busy machine may
  /// starve it, so it also gives up, and returns nothing, after ten seconds of that, or after half
  /// a second once `is_awaited` is set.
  std::optional<std::string> binary_in_background(const backend::Compilation& compilation,
                                                  const std::atomic<bool>& is_awaited);

 private:
  [[nodiscard]] bool request(const backend::Compilation& compilation) const;
  [[nodiscard]] std::optional<std::string> reply() const;
  [[nodiscard]] bool starves(const std::atomic<bool>& is_awaited) const;

  ChildProcess process_;
};

/// Reports the fallback for a WorkerProcess that could not be made.
void note_no_worker_process(const Error& cause);

}  // namespace stoker::compile
