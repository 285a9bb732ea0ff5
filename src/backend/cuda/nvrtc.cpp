#include "backend/cuda/nvrtc.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <nvrtc.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "backend/cuda/symbols.hpp"

namespace stoker::backend::cuda {
namespace {

void* library() {
  static void* const handle = [] {
    const std::string name = fmt::format("libnvrtc.so.{}", CUDA_VERSION / 1000);
    void* opened = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (opened == nullptr) {
      throw DeviceError(
          fmt::format("cannot load NVRTC: {}; install the CUDA toolkit, or add the folder of {} to "
                      "LD_LIBRARY_PATH",
                      ::dlerror(), name));
    }
    return opened;
  }();
  return handle;
}

#define STOKER_NVRTC(function) \
  reinterpret_cast<decltype(&(function))>(::dlsym(library(), #function))

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS)
    throw DeviceError(
        fmt::format("NVRTC failed with {}", STOKER_NVRTC(nvrtcGetErrorString)(result)));
}

/// The toolkit's headers, such as cuda_fp16.h, lie beside the folder of its libraries.
std::filesystem::path toolkit_headers() {
  Dl_info info{};
  ::dladdr(reinterpret_cast<void*>(STOKER_NVRTC(nvrtcVersion)), &info);
  return std::filesystem::path(info.dli_fname).parent_path() / ".." / "include";
}

std::vector<std::string> options_for(const Compilation& compilation, int architecture) {
  std::vector<std::string> options{fmt::format("--gpu-architecture=sm_{}", architecture),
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
  options.push_back("-I" + toolkit_headers().string());
  options.push_back("-I" + (toolkit_headers() / "cccl").string());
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

Compiled compile(const Compilation& compilation, int architecture) {
  nvrtcProgram program = nullptr;
  check(STOKER_NVRTC(nvrtcCreateProgram)(&program, compilation.text.c_str(), "stoker", 0, nullptr,
                                         nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
      &program, STOKER_NVRTC(nvrtcDestroyProgram));

  const std::vector<std::string> options = options_for(compilation, architecture);
  std::vector<const char*> pointers(options.size());
  std::transform(options.begin(), options.end(), pointers.begin(),
                 [](const auto& option) { return option.c_str(); });
  const nvrtcResult result = STOKER_NVRTC(nvrtcCompileProgram)(
      program, static_cast<int>(pointers.size()), pointers.data());
  std::size_t size = 0;
  if (result != NVRTC_SUCCESS) {
    check(STOKER_NVRTC(nvrtcGetProgramLogSize)(program, &size));
    std::string log(size, '\0');
    check(STOKER_NVRTC(nvrtcGetProgramLog)(program, log.data()));
    log.pop_back();
    throw BuildError(log.empty() ? STOKER_NVRTC(nvrtcGetErrorString)(result) : with_colons(log));
  }
  check(STOKER_NVRTC(nvrtcGetCUBINSize)(program, &size));
  std::string cubin(size, '\0');
  check(STOKER_NVRTC(nvrtcGetCUBIN)(program, cubin.data()));
  if (!compilation.as_written) return {cubin};
  check(STOKER_NVRTC(nvrtcGetPTXSize)(program, &size));
  std::string ptx(size, '\0');
  check(STOKER_NVRTC(nvrtcGetPTX)(program, ptx.data()));
  return {cubin, kernel_declarations(ptx)};
}

}  // namespace stoker::backend::cuda
