// PyTorch gives an allocator no way to report a failure but an exception, and knows its own errors
// by their C++ types. Stoker is built without PyTorch, so it finds the type and its constructor in
// the loaded library, and takes the steps of a `throw` one by one.

#include "torch_errors.hpp"

#include <cxxabi.h>
#include <dlfcn.h>

#include <cstdint>
#include <exception>
#include <string>
#include <typeinfo>

namespace stoker::python {
namespace {

/// `c10::SourceLocation`.
struct TorchLocation {
  const char* function;
  const char* file;
  std::uint32_t line;
};

/// `c10::Error::Error(SourceLocation, std::string)`. The error of no memory adds nothing to that
/// base. The name holds the layout of a string, so a PyTorch with another layout does not have it.
using Construct = void(void* error, TorchLocation location, std::string message);
constexpr const char* kConstructor =
    "_ZN3c105ErrorC1ENS_14SourceLocationENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";
constexpr const char* kType = "_ZTIN3c1016OutOfMemoryErrorE";

/// The library does not tell an error's size, which is under 200 bytes.
constexpr std::size_t kRoomForError = 4096;

/// Python loads PyTorch's libraries privately, so each is asked by its name.
void* torch_symbol(const char* name) {
  for (const char* file : {"libc10.so", "libc10_cuda.so"}) {
    void* library = ::dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    void* symbol = ::dlsym(library, name);
    ::dlclose(library);
    if (symbol != nullptr) return symbol;
  }
  return nullptr;
}

}  // namespace

void throw_torch_out_of_memory_if_possible(const char* message) {
  auto* const construct = reinterpret_cast<Construct*>(torch_symbol(kConstructor));
  auto* const type = static_cast<std::type_info*>(torch_symbol(kType));
  if (construct == nullptr || type == nullptr) return;
  void* error = abi::__cxa_allocate_exception(kRoomForError);
  try {
    // Some programs know the error only by the words with which PyTorch's own allocator starts it.
    construct(error, {"stoker_torch_allocate", "torch_allocator.cpp", 0},
              std::string("CUDA out of memory. ") + message);
  } catch (...) {
    abi::__cxa_free_exception(error);
    throw;
  }
  abi::__cxa_throw(error, type,
                   [](void* thrown) { static_cast<std::exception*>(thrown)->~exception(); });
}

}  // namespace stoker::python
