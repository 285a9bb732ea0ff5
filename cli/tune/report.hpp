#pragma once

#include <string>
#include <vector>

#include "commands.hpp"
#include "json.hpp"

namespace stoker::cli {

/// Fails before a search if its files could not be written after it.
void check_report_files(const TuneOptions& options);

/// Writes the files that the options ask for, and prints the best. The JSON starts with `facts`.
void report_search(const CommonOptions& common, const TuneOptions& options,
                   const std::vector<Knob>& knobs, const TuningResult& result, Json facts);

/// Whole numbers as numbers, and all else as text.
Json as_json(const Configuration& configuration);

std::string plot_as_svg(const TuningResult& result);

}  // namespace stoker::cli
