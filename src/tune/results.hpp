#pragma once

#include "stoker/tuning_store.hpp"
#include "tune/record.hpp"

namespace stoker::tune {

/// The public part of a record.
TuningResult as_result(Record record);

}  // namespace stoker::tune
