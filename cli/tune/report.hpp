#pragma once

#include <string>
#include <vector>

#include "commands.hpp"
#include "json.hpp"
#include "tune/record.hpp"

namespace stoker::cli {

/// Fails before a search if its files could not be written after it.
void check_report_files(const TuneOptions& options);

/// Writes the files that the options ask for, and prints the best. The JSON starts with `facts`.
void report_search(const CommonOptions& common, const TuneOptions& options,
                   const std::vector<Knob>& knobs, const tune::Record& record, Json facts);

/// Whole numbers as numbers, and all else as text.
Json as_json(const Configuration& configuration);

std::string plot_as_svg(const tune::Record& record);

}  // namespace stoker::cli
