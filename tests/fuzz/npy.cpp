// Any bytes as a .npy file. An array that is read must also survive being written and read again.

#include "npy.hpp"

#include <optional>

#include "input.hpp"
#include "stoker/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace stoker::cli;
  std::optional<Array> array;
  try {
    array = read_npy(fuzz::as_file(fuzz::as_text(data, size), "input.npy"));
  } catch (const stoker::Error&) {
    return 0;
  }
  fuzz::require(size_in_bytes(array->type, array->shape) == array->bytes.size(),
                "the data fill the shape");
  const Array again = read_npy(fuzz::as_file(npy_header(*array) + array->bytes, "again.npy"));
  fuzz::require(again.type.code == array->type.code && again.shape == array->shape &&
                    again.bytes == array->bytes,
                "a written array reads back the same");
  return 0;
}
