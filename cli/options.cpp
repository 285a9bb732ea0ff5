#include "options.hpp"

#include <fmt/format.h>

#include "text.hpp"

namespace stoker::cli {

Device CommonOptions::select_device() const {
  return device.empty() ? Device::select() : Device::select(device);
}

BuildOptions SourceOptions::build_options() const {
  BuildOptions options{.include_dirs = {include_dirs.begin(), include_dirs.end()}};
  for (const std::string& define : defines) {
    const std::size_t equals = define.find('=');
    options.defines[define.substr(0, equals)] =
        equals == std::string::npos ? "1" : define.substr(equals + 1);
  }
  if (math != "standard") options.math = math == "strict" ? Math::strict : Math::fast;
  return options;
}

std::vector<std::size_t> parse_sizes(std::string_view text, std::string_view what) {
  std::vector<std::size_t> sizes;
  for (const std::string_view field :
       split(text, text.find('x') == std::string_view::npos ? ',' : 'x')) {
    const auto size = parse_number<std::size_t>(field);
    if (!size)
      throw UsageError(
          fmt::format("{} must be whole numbers such as 1000 or 640,480, not '{}'", what, text));
    sizes.push_back(*size);
  }
  return sizes;
}

Range as_range(const std::vector<std::size_t>& sizes, std::string_view what) {
  if (sizes.size() > 3) throw UsageError(fmt::format("{} has at most three dimensions", what));
  if (sizes.size() == 3) return {sizes[0], sizes[1], sizes[2]};
  return sizes.size() == 2 ? Range{sizes[0], sizes[1]} : Range{sizes[0]};
}

}  // namespace stoker::cli
