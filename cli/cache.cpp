#include "byte_sizes.hpp"
#include "commands.hpp"
#include "json.hpp"

namespace stoker::cli {

void show_cache(const CommonOptions& common) {
  const CacheInfo info = cache_info();
  if (common.json) {
    print_json({{"directory", info.directory.string()},
                {"programs", info.programs},
                {"bytes", info.bytes},
                {"limit_bytes", info.limit_bytes}});
  } else {
    fmt::print("{}: {} programs in {}, of at most {}\n", info.directory.string(), info.programs,
               format_bytes(info.bytes), format_bytes(info.limit_bytes));
  }
}

void prune_cache_to(const CommonOptions& common, std::optional<std::size_t> bytes) {
  prune_cache(bytes.value_or(cache_info().limit_bytes));
  show_cache(common);
}

}  // namespace stoker::cli
