#pragma once

#include <string>

#include "language/preprocessor.hpp"
#include "stoker/tuning.hpp"

/// Stored results are found by these, so what goes into them must not change. No path does, as
/// results must still hold where an application is installed.
namespace stoker::tune {

std::string fingerprint(const Source& source, const BuildOptions& options,
                        const language::Dependencies& included);

/// Of its space, and of its source in the default configuration.
std::string fingerprint(const TuningProblem& problem, const Configuration& usual);

}  // namespace stoker::tune
