#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backend/backend.hpp"
#include "language/target.hpp"
#include "stoker/check.hpp"

namespace stoker::offline {

struct Report {
  std::string log;
  std::vector<CheckedKernel> kernels{};  ///< under the names that the compiler was given
  std::vector<std::string> undefined{};  ///< symbols that are used, and would fail to link
  std::string declarations{};            ///< of CUDA C++, as Module::declarations has them
};

/// A vendor's compiler for one architecture, with no device behind it.
class Compiler {
 public:
  virtual ~Compiler() = default;
  /// Throws BuildError with the log. It may be called from several threads at once.
  [[nodiscard]] virtual Report compile(const backend::Compilation& compilation,
                                       std::span<const std::string> options) const = 0;

  std::string name;  ///< with its version
  language::Target target;
};

// Each throws Error, with the package to install, if no compiler here knows the architecture.
std::unique_ptr<Compiler> nvidia_compiler(int architecture);
std::unique_ptr<Compiler> amd_compiler(const std::string& architecture);
std::unique_ptr<Compiler> intel_compiler(const std::string& architecture);

}  // namespace stoker::offline
