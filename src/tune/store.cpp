#include "tune/store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <tuple>

#include "base/cache_folder.hpp"
#include "base/fallback.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"

namespace stoker {
namespace tune {

namespace fs = std::filesystem;

namespace {

constexpr int kUnset = -1;
std::atomic<int> chosen_mode{kUnset};

std::mutex shipped_mutex;
/// By their names without a driver: an application cannot know which version its users have.
std::multimap<std::string, Record>& shipped() {
  static auto* const records = new std::multimap<std::string, Record>;
  return *records;
}

std::string name_of(const Key& key, std::string_view driver) {
  return hash(fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}\n{}", kFormatVersion, key.kind, key.name,
                          key.problem, key.size, key.backend, key.device, driver));
}

fs::path path_of(const Key& key) { return store_folder() / (name_of(key, key.driver) + ".json"); }

void note_unusable(const fs::path& path, std::string_view cause) {
  note_fallback("tuning unreadable",
                fmt::format("the tuning result {} cannot be used: {}", path.string(), cause));
}

std::optional<Record> read(const fs::path& path) {
  std::string document;
  try {
    document = read_file(path, kGiB);
  } catch (const Error& error) {
    if (std::error_code absent; fs::exists(path, absent)) note_unusable(path, error.what());
    return std::nullopt;
  }
  try {
    if (auto records = decode(document); records.size() == 1) return std::move(records[0]);
  } catch (const NewerFormat& error) {
    note_unusable(path, error.what());
    return std::nullopt;
  } catch (const Error&) {
    // It is set aside below.
  }
  note_unusable(path, "it is damaged");
  std::error_code read_only;
  fs::rename(path, fs::path(path) += ".damaged", read_only);
  return std::nullopt;
}

std::optional<Record> find_shipped(const Key& key) {
  const std::lock_guard lock(shipped_mutex);
  std::optional<Record> found;
  for (auto [at, end] = shipped().equal_range(name_of(key, "")); at != end; ++at) {
    if (!found || at->second.key.driver == key.driver) found = at->second;
  }
  return found;
}

std::vector<fs::path> own_files() {
  constexpr std::size_t kHashDigits = 32;
  std::vector<fs::path> files;
  std::error_code absent;
  for (const auto& item : fs::directory_iterator(store_folder(), absent)) {
    const std::string name = item.path().filename();
    if (name.find_first_not_of("0123456789abcdef") == kHashDigits &&
        name.substr(kHashDigits).starts_with(".json")) {
      files.push_back(item.path());
    }
  }
  return files;
}

}  // namespace

TuningMode mode() {
  if (chosen_mode.load(std::memory_order_relaxed) == kUnset) {
    const std::string_view word = setting("STOKER_TUNE");
    if (!one_of(word, {"", "on", "stored", "off"}))
      throw InvalidArgument(fmt::format("STOKER_TUNE must be on, stored or off, not '{}'", word));
    set_tuning(word == "stored" ? TuningMode::stored
                                : (word == "off" ? TuningMode::off : TuningMode::on));
  }
  return static_cast<TuningMode>(chosen_mode.load(std::memory_order_relaxed));
}

fs::path store_folder() { return cache_folder() / "tuning"; }

std::optional<Record> find(const Key& key) {
  std::optional<Record> own = read(path_of(key));
  if (own && own->finished) return own;
  std::optional<Record> others = find_shipped(key);
  return others ? others : own;
}

void save(const Record& record) {
  std::error_code reported_below;
  fs::create_directories(store_folder(), reported_below);
  AtomicFile file(path_of(record.key));
  file.write(encode({&record, 1}));
  file.commit();
}

void try_to_save(const Record& record) {
  try {
    save(record);
  } catch (const Error& error) {
    note_fallback("tuning unwritable",
                  fmt::format("tuning results are not stored, so each process tunes again: {}. "
                              "STOKER_CACHE_DIR names another folder",
                              error.what()));
  }
}

void keep_verified(Record& record, Verified verified) {
  // A program may use any number of sizes. One that is forgotten is only checked again.
  constexpr std::size_t kMostKept = 256;
  std::erase_if(record.verified,
                [&](const Verified& old) { return old.conditions == verified.conditions; });
  if (record.verified.size() >= kMostKept) record.verified.erase(record.verified.begin());
  record.verified.push_back(std::move(verified));
  // A copy in the user's store would hide the results that a later version of the program ships.
  if (!record.is_shipped) return try_to_save(record);
  const std::lock_guard lock(shipped_mutex);
  for (auto [at, end] = shipped().equal_range(name_of(record.key, "")); at != end; ++at) {
    if (at->second.best == record.best) at->second.verified = record.verified;
  }
}

std::vector<Record> stored_records() {
  std::vector<Record> records;
  for (const fs::path& path : own_files()) {
    if (auto record = path.extension() == ".json" ? read(path) : std::nullopt)
      records.push_back(std::move(*record));
  }
  std::ranges::sort(records, {}, [](const Record& record) {
    const Key& key = record.key;
    return std::tie(key.device, key.backend, key.driver, key.name, key.problem, key.size);
  });
  return records;
}

void clear_store() {
  for (const fs::path& path : own_files()) fs::remove(path);
}

}  // namespace tune

void set_tuning(TuningMode mode) { tune::chosen_mode = static_cast<int>(mode); }

std::string export_tuning() {
  std::vector<tune::Record> records = tune::stored_records();
  std::erase_if(records, [](const tune::Record& record) { return !record.finished; });
  for (tune::Record& record : records) record.trials.clear();
  return tune::encode(records);
}

void load_tuning(std::string_view document) {
  std::vector<tune::Record> records;
  try {
    records = tune::decode(document);
  } catch (const Error& error) {
    throw InvalidArgument(fmt::format("cannot load this tuning document: {}", error.what()));
  }
  const std::lock_guard lock(tune::shipped_mutex);
  for (tune::Record& record : records) {
    const std::string name = tune::name_of(record.key, "");
    record.is_shipped = true;
    if (record.finished) tune::shipped().emplace(name, std::move(record));
  }
}

}  // namespace stoker
