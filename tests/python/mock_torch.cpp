// As much of PyTorch's libc10.so as an allocator meets: its errors, and a caller that catches them.

#include <cstdint>
#include <cstdio>
#include <exception>
#include <string>
#include <utility>

namespace c10 {

struct SourceLocation {
  const char* function;
  const char* file;
  std::uint32_t line;
};

class Error : public std::exception {
 public:
  Error(SourceLocation location, std::string message);
  ~Error() override { std::puts("destroyed"); }
  [[nodiscard]] const char* what() const noexcept override { return text_.c_str(); }

 private:
  std::string text_;
};

Error::Error(SourceLocation location, std::string message)
    : text_(std::move(message) + " in " + location.function) {}

#ifdef WITH_OUT_OF_MEMORY_ERROR
class OutOfMemoryError : public Error {};
#else
class AnotherError : public Error {};
using OutOfMemoryError = AnotherError;
#endif

}  // namespace c10

extern "C" void allocate_with(void* (*allocate)(std::size_t, int, void*), std::size_t bytes) {
  try {
    std::puts(allocate(bytes, 0, nullptr) == nullptr ? "null" : "allocated");
  } catch (const c10::OutOfMemoryError& error) {
    std::printf("PyTorch's error: %.19s\n", error.what());
  } catch (const std::exception& error) {
    std::printf("another error: %s\n", error.what());
  }
}
