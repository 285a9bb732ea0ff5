#include "tune/results.hpp"

#include <utility>

#include "tune/store.hpp"

namespace stoker {

TuningResult tune::as_result(Record record) {
  const Key& key = record.key;
  return {.kind = key.kind,
          .name = key.name,
          .size = key.size,
          .backend = key.backend,
          .device = key.device,
          .driver = key.driver,
          .finished = record.finished,
          .best = std::move(record.best),
          .seconds = record.seconds,
          .default_seconds = record.default_seconds,
          .trials = std::move(record.trials)};
}

std::filesystem::path tuning_directory() { return tune::store_folder(); }

std::vector<TuningResult> stored_tuning() {
  std::vector<TuningResult> results;
  for (tune::Record& record : tune::stored_records())
    results.push_back(tune::as_result(std::move(record)));
  return results;
}

std::size_t import_tuning(std::string_view document) {
  std::vector<tune::Record> records;
  try {
    records = tune::decode(document);
  } catch (const Error& error) {
    throw InvalidArgument(error.what());
  }
  for (const tune::Record& record : records) tune::save(record);
  return records.size();
}

void clear_tuning() { tune::clear_store(); }

}  // namespace stoker
