#include "nvrtc/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <map>
#include <mutex>

#include "stoker/error.hpp"

namespace stoker::nvrtc {

std::filesystem::path companion_of(const std::filesystem::path& library, Release release) {
  return library.parent_path() / ("libnvrtc-builtins.so." + release.text());
}

Library::Library(const Installed& nvrtc) {
  // NVRTC asks the loader for its companion by name, and not every release says where to look.
  ::dlopen(companion_of(nvrtc.library, nvrtc.release).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* handle = ::dlopen(nvrtc.library.c_str(), RTLD_NOW | RTLD_LOCAL);
  const auto find = [&]<class Function>(Function*& function, const char* name) {
    function = handle == nullptr ? nullptr : reinterpret_cast<Function*>(::dlsym(handle, name));
    if (function == nullptr) {
      throw DeviceError(fmt::format(
          "cannot load NVRTC: {}; install it again, or name another's folder in STOKER_NVRTC_DIR",
          ::dlerror()));
    }
  };
  find(create_program, "nvrtcCreateProgram");
  find(compile_program, "nvrtcCompileProgram");
  find(destroy_program, "nvrtcDestroyProgram");
  find(error_text, "nvrtcGetErrorString");
  find(log.size, "nvrtcGetProgramLogSize");
  find(log.bytes, "nvrtcGetProgramLog");
  find(cubin.size, "nvrtcGetCUBINSize");
  find(cubin.bytes, "nvrtcGetCUBIN");
  find(ptx.size, "nvrtcGetPTXSize");
  find(ptx.bytes, "nvrtcGetPTX");
  find(count_architectures_, "nvrtcGetNumSupportedArchs");
  find(list_architectures_, "nvrtcGetSupportedArchs");

  // The release is already in the cache's key, so nothing may be compiled by another.
  int (*version)(int*, int*) = nullptr;
  find(version, "nvrtcVersion");
  int major = 0;
  int minor = 0;
  require(version(&major, &minor));
  if (const Release loaded{1000 * major + 10 * minor}; loaded != nvrtc.release) {
    throw DeviceError(fmt::format(
        "{} is NVRTC {}, but the files in its folder are named for {}; install it again, or name "
        "another's folder in STOKER_NVRTC_DIR",
        nvrtc.library.string(), loaded.text(), nvrtc.release.text()));
  }
}

const Library& Library::of(const Installed& nvrtc) {
  static std::mutex mutex;
  static auto* const loaded = new std::map<std::filesystem::path, Library>;
  const std::lock_guard lock(mutex);
  const auto found = loaded->find(nvrtc.library);
  return found != loaded->end() ? found->second
                                : loaded->emplace(nvrtc.library, Library(nvrtc)).first->second;
}

std::vector<int> Library::architectures() const {
  int count = 0;
  require(count_architectures_(&count));
  std::vector<int> all(static_cast<std::size_t>(count));
  require(list_architectures_(all.data()));
  return all;
}

void Library::require(int result) const {
  if (result != 0) throw DeviceError(fmt::format("NVRTC failed with {}", error_text(result)));
}

}  // namespace stoker::nvrtc
