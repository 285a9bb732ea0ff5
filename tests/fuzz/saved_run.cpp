// Any bytes as the stoker.cbor of a 2D classification. The right checksum is added, or no changed
// input would get past it. A run that is read must survive being written and read again.

#include "files/saved_run.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include "input.hpp"
#include "stoker/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace stoker::class2d;
  const std::string whole =
      fmt::format("{}{:08x}", fuzz::as_text(data, size), ::crc32_z(0, data, size));
  SavedRun run;
  try {
    run = decode_run(whole, "input.cbor");
  } catch (const stoker::Error&) {
    return 0;
  }
  const std::string written = encode_run(run.settings, run.state);
  const SavedRun again = decode_run(written, "again.cbor");
  fuzz::require(encode_run(again.settings, again.state) == written,
                "a written run reads back the same");
  return 0;
}
