#include "byte_sizes.hpp"
#include "tune/report.hpp"

namespace stoker::cli {

void list_tuning(const CommonOptions& common) {
  Json results = Json::array();
  std::string heading;
  for (const TuningResult& result : stored_tuning()) {
    const double gain = result.seconds > 0 ? result.default_seconds / result.seconds : 1;
    results.push_back({{"kind", result.kind},
                       {"name", result.name},
                       {"size", result.size},
                       {"backend", result.backend},
                       {"device", result.device},
                       {"driver", result.driver},
                       {"finished", result.finished},
                       {"best", as_json(result.best)},
                       {"gain", gain}});
    if (common.json) continue;
    const std::string device =
        fmt::format("{} ({}, {})", result.device, result.backend, result.driver);
    if (std::exchange(heading, device) != device) fmt::print("{}\n", device);
    fmt::print("  {:<9} {:<24} {:<14} {:>6.2f} times  {}{}\n", result.kind, result.name,
               result.size, gain, result.best.text(), result.finished ? "" : " (so far)");
  }
  if (common.json)
    return print_json({{"directory", tuning_directory().string()}, {"results", results}});
  if (results.empty()) fmt::print("There are no results in {}.\n", tuning_directory().string());
}

void export_tuning_to(const std::string& path) { write_atomically(path, export_tuning()); }

void import_tuning_from(const std::string& path) {
  const std::string document = read_file(path, kGiB);
  try {
    fmt::print("imported {} results\n", import_tuning(document));
  } catch (const InvalidArgument& error) {
    throw Error(fmt::format("cannot import {}: {}", path, error.what()));
  }
}

}  // namespace stoker::cli
