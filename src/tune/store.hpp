#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "tune/record.hpp"

/// The `tuning` folder of the cache. Each result is a file of its own, renamed into place, so
/// writers need no lock and damage costs one result. Thread-safe.
namespace stoker::tune {

/// Throws InvalidArgument if STOKER_TUNE has a wrong value.
TuningMode mode();

std::filesystem::path store_folder();

/// A finished result of the user's, or else a shipped one, or else an unfinished one.
std::optional<Record> find(const Key& key);

/// Throws Error if the folder cannot be written.
void save(const Record& record);
/// For where a result that is lost costs only time. That is noted as a fallback.
void try_to_save(const Record& record);
/// Adds to the record, and to where it came from: the store, or this process's shipped results.
void keep_verified(Record& record, Verified verified);

/// In the order of their devices, names and sizes.
std::vector<Record> stored_records();

/// Removes only files that Stoker named.
void clear_store();

}  // namespace stoker::tune
