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
/// Throws, naming `file`, unless the settings and the state are whole and fit each other.
SavedRun decode_run(std::string_view whole, const std::string& file);

/// The file of the same iteration as an optimiser.star, such as `data.star`.
std::filesystem::path beside_optimiser(const std::string& optimiser, const char* kind);
inline constexpr const char* kSavedRun = "stoker.cbor";

}  // namespace stoker::class2d
