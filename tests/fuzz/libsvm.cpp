// stoker-boost's reader of LIBSVM files.

#include "boost_text.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // With no target named, any other kind of file is refused early.
  fuzz::read_twice(fuzz::as_file(fuzz::as_text(data, size), "data.libsvm"), {});
  return 0;
}
