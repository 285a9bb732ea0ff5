#pragma once

#include <filesystem>

#include "command/flags.hpp"

namespace stoker::class2d {

/// The pipeline asked for it.
struct Aborted : std::exception {};

/// Runs the whole job. `pipeline` is the folder of --pipeline_control, or empty.
void run_job(const std::vector<std::string>& words, const std::filesystem::path& pipeline);

/// As `relion_refine`: replaces this process by the next RELION on the path, unless the job is one
/// of ours.
void pass_on_unless_supported(const std::string& name, char** argv,
                              const std::vector<std::string>& words);

}  // namespace stoker::class2d
