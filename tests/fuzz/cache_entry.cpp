// Any bytes as a file of the build cache: once as they are, and once behind a right checksum.

#include "base/hash.hpp"
#include "compile/entry_format.hpp"
#include "input.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace stoker;
  const std::string bytes(fuzz::as_text(data, size));
  const compile::DiskCache cache(fuzz::folder(), SIZE_MAX);
  fuzz::require(cache.writable(), "the cache can be made");
  const auto through_cache = [&](const std::string& contents) {
    std::filesystem::permissions(fuzz::as_file(contents, "builds/input.binary"),
                                 std::filesystem::perms{0600});
    return cache.binary("input");
  };
  static_cast<void>(through_cache(bytes));
  fuzz::require(through_cache("stoker build 1\n" + hash(bytes) + bytes) == bytes,
                "a file with a right checksum is read");

  // An entry names files that `find` would read, so it is decoded directly.
  const std::optional<compile::Entry> entry = compile::decode(bytes);
  if (!entry) return 0;
  for (const language::Signature& kernel : entry->kernels) {
    fuzz::require(kernel.passing.size() == kernel.parameters.size(),
                  "a launch can look up each parameter");
  }
  const std::string written = compile::encode(*entry);
  fuzz::require(compile::encode(compile::decode(written).value()) == written,
                "a written entry reads back the same");
  return 0;
}
