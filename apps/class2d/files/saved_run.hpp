#pragma once

#include <filesystem>

#include "method/state.hpp"

namespace stoker::class2d {

/// What `--continue` needs besides the iteration's data.star, in full precision.
struct SavedRun {
  Settings settings;
  State state;
};

std::string encode_run(const Settings& settings, const State& state);
SavedRun load_run(const std::filesystem::path& path);

/// The file of the same iteration as an optimiser.star, such as `data.star`.
std::filesystem::path beside_optimiser(const std::string& optimiser, const char* kind);
inline constexpr const char* kSavedRun = "stoker.cbor";

}  // namespace stoker::class2d
