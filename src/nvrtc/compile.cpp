#include "nvrtc/compile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "nvrtc/library.hpp"
#include "nvrtc/symbols.hpp"
#include "stoker/error.hpp"

namespace stoker::nvrtc {
namespace {

std::vector<std::string> options_for(const language::Compilation& compilation, const Plan& plan,
                                     const Installed& nvrtc) {
  std::vector<std::string> options{
      fmt::format("--gpu-architecture={}_{}", plan.is_ptx ? "compute" : "sm", plan.architecture),
      "--std=c++20", "--device-int128", "--disable-warnings"};
  if (compilation.math == Math::strict) options.emplace_back("--fmad=false");
  if (compilation.math == Math::fast) options.emplace_back("--use_fast_math");
  if (!compilation.as_written) {
    // Without these NVRTC parses its whole C++ support library for every program.
    options.insert(options.end(),
                   {"--device-as-default-execution-space", "--builtin-move-forward=false",
                    "--builtin-initializer-list=false", "--minimal"});
    return options;
  }
  for (const auto& folder : compilation.include_dirs) options.push_back("-I" + folder.string());
  // The toolkit's headers, such as cuda_fp16.h, lie beside the folder of its libraries.
  const std::filesystem::path headers = nvrtc.library.parent_path().parent_path() / "include";
  options.push_back("-I" + headers.string());
  options.push_back("-I" + (headers / "cccl").string());
  return options;
}

/// `file(12): error` becomes `file:12: error`, as the other compilers have it.
std::string with_colons(std::string log) {
  for (std::size_t end = log.find("): "); end != std::string::npos;
       end = log.find("): ", end + 1)) {
    const std::size_t open = log.find_last_not_of("0123456789", end - 1);
    if (open == std::string::npos || open + 1 == end || log[open] != '(') continue;
    log[open] = ':';
    log.erase(end, 1);
  }
  return log;
}

}  // namespace

Compiled compile(const language::Compilation& compilation, const Plan& plan,
                 std::span<const std::string> more_options) {
  if (!plan.nvrtc) throw DeviceError("cannot compile for CUDA: " + plan.message);
  const Library& library = Library::of(*plan.nvrtc);
  Library::Program* program = nullptr;
  library.require(
      library.create_program(&program, compilation.text.c_str(), "stoker", 0, nullptr, nullptr));
  const std::unique_ptr<Library::Program*, int (*)(Library::Program**)> owner(
      &program, library.destroy_program);
  const auto take = [&](const Library::Product& product) {
    std::size_t size = 0;
    library.require(product.size(program, &size));
    std::string bytes(size, '\0');
    if (size != 0) library.require(product.bytes(program, bytes.data()));
    return bytes;
  };

  std::vector<std::string> options = options_for(compilation, plan, *plan.nvrtc);
  options.insert(options.end(), more_options.begin(), more_options.end());
  std::vector<const char*> pointers(options.size());
  std::ranges::transform(options, pointers.begin(), &std::string::c_str);
  const int result =
      library.compile_program(program, static_cast<int>(pointers.size()), pointers.data());
  std::string log = with_colons(take(library.log));
  std::erase(log, '\0');
  if (result != 0) throw BuildError(log.empty() ? library.error_text(result) : log);
  return {take(plan.is_ptx ? library.ptx : library.cubin),
          compilation.as_written ? kernel_declarations(take(library.ptx)) : "", log};
}

}  // namespace stoker::nvrtc
