#pragma once

#include <list>

#include "builds.hpp"

namespace stoker::python {

/// Python's `Program`. One that came from a pickle has no device of its own, because the process
/// that unpacks it may only pass it on. It is built for each device on which it is used.
class AnyProgram {
 public:
  explicit AnyProgram(Program program) : origin_(std::move(program)) {}
  explicit AnyProgram(Recipe recipe) : origin_(std::make_shared<Unpickled>(std::move(recipe))) {}

  [[nodiscard]] bool has_own_device() const { return std::holds_alternative<Program>(origin_); }
  /// A program with a device of its own ignores `device`. Otherwise null means Device.select().
  [[nodiscard]] Program on(const Device* device = nullptr) const;
  [[nodiscard]] Recipe recipe() const;

 private:
  struct Unpickled {
    explicit Unpickled(Recipe its_recipe) : recipe(std::move(its_recipe)) {}

    const Recipe recipe;
    std::vector<std::pair<Device, Program>> builds;  ///< only the holder of the GIL touches it
  };

  std::variant<Program, std::shared_ptr<Unpickled>> origin_;
};

/// Python's `Kernel`.
class AnyKernel {
 public:
  AnyKernel(AnyProgram its_program, std::string its_name);

  /// For a launch on `queue`, or if that is null for a question about the kernel.
  KernelHandle& on(const Queue* queue = nullptr);

  const AnyProgram program;
  const std::string name;

 private:
  std::optional<KernelHandle> own_;
  std::list<std::pair<Device, KernelHandle>> unpickled_;
};

void bind_programs(nb::module_& module);

}  // namespace stoker::python
