#pragma once

#include <optional>
#include <string>

#include "tune/constrained_space.hpp"
#include "tune/local_evaluator.hpp"

/// A search serves a whole class of sizes, but a candidate that is right at one may be wrong at
/// another, as when it leaves out the values past its last whole tile.
namespace stoker::tune {

/// A hash of what a check depends on beyond the record's key: the exact size, the buffers' sizes
/// and types, and how they are compared.
std::string conditions_of(const TuningProblem& problem);

/// The fastest of the record's candidates that is right for the evaluator's problem, if any is.
/// After `seconds` it settles for the first one that runs.
std::optional<Configuration> fastest_right(const Record& record, ConstrainedSpace& space,
                                           LocalEvaluator& evaluator, double seconds);

}  // namespace stoker::tune
