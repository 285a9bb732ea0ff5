// NVRTC, whose assembler reports each kernel's needs in the log.

#include <fmt/format.h>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "check/offline_compiler.hpp"
#include "language/nvidia_target.hpp"
#include "nvrtc/compile.hpp"
#include "nvrtc/symbols.hpp"

namespace stoker::offline {
namespace {

/// The most shared memory that a block can ask for, from the CUDA programming guide's table.
std::size_t most_shared_bytes(int architecture) {
  if (architecture < 70) return 48 * kKiB;
  if (architecture < 75) return 96 * kKiB;
  if (architecture == 75) return 64 * kKiB;
  if (architecture == 80 || architecture == 87) return 163 * kKiB;
  if (architecture < 90 || architecture / 10 == 12) return 99 * kKiB;
  return 227 * kKiB;
}

/// 32 for the unit ` registers` in `Used 32 registers, 400 bytes smem`.
std::optional<std::size_t> number_before(std::string_view unit, std::string_view line) {
  const std::size_t end = line.find(unit);
  if (end == std::string_view::npos) return std::nullopt;
  line = line.substr(0, end);
  return parse_number<std::size_t>(line.substr(line.rfind(' ') + 1));
}

/// A kernel's lines run from the one that names it to the one with its registers. Those of the
/// functions that it calls follow.
std::vector<CheckedKernel> kernels_in(std::string_view log) {
  std::vector<CheckedKernel> kernels;
  for (const std::string_view line : split(log, '\n')) {
    if (line.find("Compiling entry function '") != std::string_view::npos)
      kernels.push_back({nvrtc::plain_name(std::string(split(line, '\'')[1]).c_str())});
    if (kernels.empty() || kernels.back().registers) continue;
    CheckedKernel& kernel = kernels.back();
    for (const char* stack : {" bytes stack frame", " bytes cumulative stack size"}) {
      if (const auto bytes = number_before(stack, line)) kernel.private_memory_bytes = bytes;
    }
    kernel.registers = number_before(" registers", line);
    kernel.local_memory_bytes = number_before(" bytes smem", line).value_or(0);
  }
  return kernels;
}

class Nvrtc : public Compiler {
 public:
  explicit Nvrtc(int architecture)
      : plan_(nvrtc::plan_for(architecture, std::nullopt, nvrtc::find_installed(architecture))) {
    if (!plan_.nvrtc)
      throw Error(fmt::format("cannot check for cuda:{}: {}", architecture, plan_.message));
    name = "NVRTC " + plan_.nvrtc->release.text();
    target = language::nvidia_target(architecture);
    target.features.local_memory_bytes = most_shared_bytes(architecture);
    own_options_.emplace_back("--ptxas-options=-v");
    // What NVRTC finds in the driver's cache is not assembled again, and would have no report.
    if (plan_.nvrtc->release >= nvrtc::Release{12090}) own_options_.emplace_back("--no-cache");
  }

  [[nodiscard]] Report compile(const backend::Compilation& compilation,
                               std::span<const std::string> options) const override {
    std::vector<std::string> all = own_options_;
    all.insert(all.end(), options.begin(), options.end());
    const nvrtc::Compiled compiled = nvrtc::compile(compilation, plan_, all);
    return {compiled.log, kernels_in(compiled.log), {}, compiled.declarations};
  }

 private:
  nvrtc::Plan plan_;
  std::vector<std::string> own_options_;
};

}  // namespace

std::unique_ptr<Compiler> nvidia_compiler(int architecture) {
  return std::make_unique<Nvrtc>(architecture);
}

}  // namespace stoker::offline
