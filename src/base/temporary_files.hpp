#pragma once

#include <sys/types.h>

#include <filesystem>

/// The files that stand in for others until they are complete. Each is locked for as long as its
/// writer has it open, and the kernel drops that lock however the writer ends. So one that can be
/// locked was left by a writer that was killed.
namespace stoker {

struct TemporaryFile {
  std::filesystem::path path;
  int descriptor;  ///< below 0, with errno set, if it could not be made
};

/// A new one, beside `target`.
TemporaryFile create_temporary(const std::filesystem::path& target, mode_t mode);

/// Removes those of killed writers, as far as it may. It touches no other file.
void remove_abandoned_temporaries(const std::filesystem::path& folder);

}  // namespace stoker
