// ocloc, which runs the compiler of Intel's GPU driver. It writes an ELF file whose section
// .ze_info describes each kernel in YAML.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "base/text.hpp"
#include "check/elf.hpp"
#include "check/offline_compiler.hpp"
#include "check/opencl_tool.hpp"
#include "language/opencl_gpu_targets.hpp"

namespace stoker::offline {
namespace {

namespace fs = std::filesystem;

std::vector<CheckedKernel> intel_kernels(std::string_view document) {
  std::vector<CheckedKernel> kernels;
  const std::vector<std::string_view> lines = split(document, '\n');
  for (auto line = std::ranges::find(lines, "kernels:"); line != lines.end(); ++line) {
    if (line->starts_with("  - name:")) {
      kernels.push_back(
          {.name = std::string(yaml_value(*line, "name").value_or("")), .local_memory_bytes = 0});
    }
    if (kernels.empty()) continue;
    if (!line->starts_with(' ')) break;
    if (const auto count = yaml_value(*line, "grf_count"))
      kernels.back().registers = parse_number<std::size_t>(*count);
    if (const auto bytes = yaml_value(*line, "slm_size"))
      kernels.back().local_memory_bytes = parse_number<std::size_t>(*bytes);
  }
  // The compiler keeps functions that it has not inlined in a kernel of its own.
  std::erase_if(kernels, [](const CheckedKernel& kernel) {
    return kernel.name == "Intel_Symbol_Table_Void_Program";
  });
  return kernels;
}

class Ocloc : public Compiler {
 public:
  /// Throws BuildError if the program cannot compile for the architecture.
  Ocloc(fs::path program, std::string architecture)
      : program_(std::move(program)), architecture_(std::move(architecture)) {
    name = "ocloc";
    target = language::intel_target(extensions_in_probe(run({probe_source()}, {}).log));
    for (const char* family : {"pvc", "xe-hpc", "bmg", "lnl", "ptl", "xe2", "xe3"}) {
      if (architecture_.starts_with(family)) target.features.local_memory_bytes = 128 * kKiB;
    }
    // The driver offers no correctly rounded division on Gen11 and Xe-LP.
    for (const char* family :
         {"gen11", "icllp", "lkf", "ehl", "jsl", "gen12lp", "tgl", "rkl", "adl", "rpl", "dg1"}) {
      if (architecture_.starts_with(family)) target.features.has_exact_division = false;
    }
  }

  [[nodiscard]] Report compile(const backend::Compilation& compilation,
                               std::span<const std::string> options) const override {
    const ToolOutput output = run(compilation, options);
    // A name such as dg2 stands for several chips, and gives an archive with a file for each.
    const std::size_t start = output.product.find("\177ELF");
    if (start == std::string::npos) throw BuildError(output.log + "error: ocloc wrote no ELF file");
    const std::string_view file = std::string_view(output.product).substr(start);
    Words undefined = undefined_elf_symbols(file);
    // The driver gives these their values when it loads the file.
    std::erase_if(undefined, [](const std::string& symbol) {
      return symbol.starts_with("__INTEL_") || symbol.starts_with("INTEL_");
    });
    return {output.log, intel_kernels(elf_section(file, ".ze_info")), undefined};
  }

 private:
  [[nodiscard]] ToolOutput run(const backend::Compilation& compilation,
                               std::span<const std::string> options) const {
    const std::string joined =
        fmt::format("{}", fmt::join(opencl_options(compilation, options), " "));
    return run_tool(compilation.text, [&](const fs::path& input, const fs::path& product) {
      return Words{program_,
                   "compile",
                   "-file",
                   input,
                   "-device",
                   architecture_,
                   "--format",
                   "zebin",
                   "-options",
                   joined,
                   "-out_dir",
                   product.parent_path(),
                   "-output",
                   product.filename(),
                   "-output_no_suffix"};
    });
  }

  fs::path program_;
  std::string architecture_;
};

}  // namespace

std::unique_ptr<Compiler> intel_compiler(const std::string& architecture) {
  const auto program = find_program("ocloc");
  if (!program) {
    throw Error(
        fmt::format("cannot check for intel:{}: ocloc is not on PATH; install intel-opencl-icd, or "
                    "intel-ocloc where that is a package of its own",
                    architecture));
  }
  try {
    return std::make_unique<Ocloc>(*program, architecture);
  } catch (const BuildError& error) {
    throw Error(
        fmt::format("cannot check for intel:{}: {} says \"{}\". `ocloc compile --help` lists its "
                    "architectures; a recent GPU needs a recent intel-opencl-icd or intel-ocloc",
                    architecture, program->string(), split(error.what(), '\n')[0]));
  }
}

}  // namespace stoker::offline
