#include "base/files.hpp"
#include "base/numbers.hpp"
#include "tune/report.hpp"
#include "tune/store.hpp"

namespace stoker::cli {

void list_tuning(const CommonOptions& common) {
  Json results = Json::array();
  std::string heading;
  for (const tune::Record& record : tune::stored_records()) {
    const tune::Key& key = record.key;
    const double gain = record.seconds > 0 ? record.default_seconds / record.seconds : 1;
    results.push_back({{"kind", key.kind},
                       {"name", key.name},
                       {"size", key.size},
                       {"backend", key.backend},
                       {"device", key.device},
                       {"driver", key.driver},
                       {"finished", record.finished},
                       {"best", as_json(record.best)},
                       {"gain", gain}});
    if (common.json) continue;
    const std::string device = fmt::format("{} ({}, {})", key.device, key.backend, key.driver);
    if (std::exchange(heading, device) != device) fmt::print("{}\n", device);
    fmt::print("  {:<7} {:<24} {:<14} {:>6.2f} times  {}{}\n", key.kind, key.name, key.size, gain,
               record.best.text(), record.finished ? "" : " (so far)");
  }
  if (common.json)
    return print_json({{"directory", tune::store_folder().string()}, {"results", results}});
  if (results.empty()) fmt::print("There are no results in {}.\n", tune::store_folder().string());
}

void export_tuning_to(const std::string& path) {
  AtomicFile file(path);
  file.write(export_tuning());
  file.sync();
  file.commit();
}

void import_tuning(const std::string& path) {
  const std::string document = read_file(path, kGiB);
  std::vector<tune::Record> records;
  try {
    records = tune::decode(document);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot import {}: {}", path, error.what()));
  }
  for (const tune::Record& record : records) tune::save(record);
  fmt::print("imported {} results\n", records.size());
}

void clear_tuning() { tune::clear_store(); }

}  // namespace stoker::cli
