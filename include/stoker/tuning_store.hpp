#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "stoker/tuning.hpp"

namespace stoker {

/// What Stoker has learnt about one problem on one device.
struct TuningResult {
  std::string kind{};  ///< group, native, algorithm, search or cache
  std::string name{};
  std::string size{};  ///< the largest size of its class, as in 1024x512; may be empty
  std::string backend{};
  std::string device{};
  std::string driver{};
  bool finished = false;  ///< false if it was interrupted, or if no candidate worked
  Configuration best{};
  double seconds = 0;          ///< of the best; for a group, of one item
  double default_seconds = 0;  ///< of the first candidate that ran
  std::vector<Trial> trials{};
};

/// The folder of the user's store of tuning results.
STOKER_API std::filesystem::path tuning_directory();

/// The store's results, in the order of their devices, names and sizes.
STOKER_API std::vector<TuningResult> stored_tuning();

/// Adds the results of a document from `export_tuning` to the store, and returns their number.
/// Throws InvalidArgument, having added none, if the document is damaged.
STOKER_API std::size_t import_tuning(std::string_view document);

/// Removes every result from the store, and no other file from its folder.
STOKER_API void clear_tuning();

}  // namespace stoker
