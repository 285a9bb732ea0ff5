// Clang with ROCm's device libraries, which is what AMD's OpenCL driver compiles with. Its assembly
// ends in a document of YAML that describes each kernel.

#include <fmt/format.h>

#include <set>
#include <utility>

#include "base/text.hpp"
#include "check/offline_compiler.hpp"
#include "check/opencl_tool.hpp"
#include "language/opencl_gpu_targets.hpp"

namespace stoker::offline {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string_view>;

fs::path rocm_folder() { return setting("ROCM_PATH").empty() ? "/opt/rocm" : setting("ROCM_PATH"); }

/// ROCm's own, then the system's from the oldest. A Clang cannot read the libraries of a later one,
/// so the first that works is the nearest to the one that made them.
std::vector<fs::path> clang_programs() {
  std::vector<fs::path> found;
  if (std::error_code absent; fs::exists(rocm_folder() / "llvm/bin/clang", absent))
    found.push_back(rocm_folder() / "llvm/bin/clang");
  constexpr int kOldest = 15;
  constexpr int kNewest = 40;
  for (int version = kOldest; version <= kNewest; ++version) {
    if (const auto program = find_program(fmt::format("clang-{}", version)))
      found.push_back(*program);
  }
  if (const auto program = find_program("clang")) found.push_back(*program);
  return found;
}

/// The ways to tell Clang where the device libraries are. In the first it finds them by itself.
std::vector<Words> library_options() {
  std::vector<Words> options(1);
  for (const fs::path& root : {rocm_folder(), fs::path("/usr/lib/x86_64-linux-gnu"),
                               fs::path("/usr/lib/aarch64-linux-gnu"), fs::path("/usr/lib64")}) {
    const fs::path folder = root / "amdgcn/bitcode";
    if (std::error_code absent; fs::exists(folder, absent))
      options.push_back({"--rocm-device-lib-path=" + folder.string()});
  }
  return options;
}

/// A kernel's keys are indented by four, and those of its arguments by more.
std::vector<CheckedKernel> amd_kernels(const Lines& assembly) {
  std::vector<CheckedKernel> kernels;
  for (auto line = std::ranges::find(assembly, "amdhsa.kernels:"); line != assembly.end(); ++line) {
    if (line->starts_with("  - .")) kernels.emplace_back();
    if (kernels.empty()) continue;
    if (!line->starts_with(' ')) break;
    if (line->find('.') != 4) continue;
    CheckedKernel& kernel = kernels.back();
    if (const auto name = yaml_value(*line, ".name")) kernel.name = *name;
    if (const auto count = yaml_value(*line, ".vgpr_count"))
      kernel.registers = parse_number<std::size_t>(*count);
    if (const auto bytes = yaml_value(*line, ".group_segment_fixed_size"))
      kernel.local_memory_bytes = parse_number<std::size_t>(*bytes);
    if (const auto bytes = yaml_value(*line, ".private_segment_fixed_size"))
      kernel.private_memory_bytes = parse_number<std::size_t>(*bytes);
  }
  return kernels;
}

/// Code reaches a symbol as in `s_add_u32 s6, s6, f@rel32@lo+4`, and a label defines it.
Words undefined_in_assembly(const Lines& assembly) {
  std::set<std::string_view> used;
  // A Clang that is later than its device libraries leaves these to the driver.
  std::set<std::string_view> defined{"printf", "__printf_alloc"};
  for (const std::string_view line : assembly) {
    if (!line.starts_with('\t')) defined.insert(line.substr(0, line.find(':')));
    if (!line.starts_with("\ts_add") || line.find('@') == std::string_view::npos) continue;
    const std::string_view before = line.substr(0, line.find('@'));
    used.insert(before.substr(before.rfind(' ') + 1));
  }
  Words undefined;
  for (const std::string_view symbol : used) {
    if (!defined.contains(symbol)) undefined.emplace_back(symbol);
  }
  return undefined;
}

class Clang : public Compiler {
 public:
  /// Throws BuildError if the command cannot compile for its architecture.
  explicit Clang(Words command) : command_(std::move(command)) {
    const ToolOutput probe = run({probe_source()}, {});
    std::size_t wavefront = 0;
    for (const std::string_view line : split(probe.product, '\n')) {
      if (const auto lanes = yaml_value(line, ".wavefront_size"))
        wavefront = parse_number<std::size_t>(*lanes).value_or(0);
      if (name.empty() && line.starts_with("\t.ident\t\"")) name = split(line, '"')[1];
    }
    if (wavefront == 0) throw BuildError("its output does not describe the kernels");
    target = language::amd_target(wavefront, extensions_in_probe(probe.log));
  }

  [[nodiscard]] Report compile(const backend::Compilation& compilation,
                               std::span<const std::string> options) const override {
    const ToolOutput output = run(compilation, options);
    const Lines assembly = split(output.product, '\n');
    return {output.log, amd_kernels(assembly), undefined_in_assembly(assembly)};
  }

 private:
  [[nodiscard]] ToolOutput run(const backend::Compilation& compilation,
                               std::span<const std::string> options) const {
    return run_tool(compilation.text, [&](const fs::path& input, const fs::path& product) {
      Words command = command_;
      for (std::string& option : opencl_options(compilation, options))
        command.push_back(std::move(option));
      command.insert(command.end(), {"-S", input, "-o", product});
      return command;
    });
  }

  Words command_;
};

}  // namespace

std::unique_ptr<Compiler> amd_compiler(const std::string& architecture) {
  std::string failures;
  for (const fs::path& program : clang_programs()) {
    std::string failure;
    for (const Words& libraries : library_options()) {
      Words command{
          program, "--target=amdgcn-amd-amdhsa", "-mcpu=" + architecture, "-mcode-object-version=5",
          "-O3",   "-fno-crash-diagnostics"};
      command.insert(command.end(), libraries.begin(), libraries.end());
      try {
        auto clang = std::make_unique<Clang>(command);
        if (architecture == "gfx950") clang->target.features.local_memory_bytes = 160 * kKiB;
        return clang;
      } catch (const BuildError& error) {
        const std::string_view log = error.what();
        const std::string_view cause = log.substr(std::min(log.find("error: "), log.size()));
        failure = split(cause.empty() ? log : cause, '\n')[0];
      }
    }
    failures += fmt::format("\n  {}: {}", program.string(), failure);
  }
  throw Error(fmt::format(
      "cannot check for amd:{}: {}; install Clang 15 or later and AMD's device libraries (on "
      "Debian, clang-15 and rocm-device-libs), or for a recent GPU a recent ROCm, whose folder "
      "ROCM_PATH names{}",
      architecture, failures.empty() ? "Clang is not on PATH" : "no Clang here compiles for it",
      failures));
}

}  // namespace stoker::offline
