#pragma once

#include "stoker/kernel.hpp"
#include "stoker/source.hpp"

namespace stoker::tune {

/// Whether a kernel surely does not write through a pointer parameter: it points to const, or the
/// source only ever reads `name[index]`. In any doubt the answer is no.
bool is_only_read(const Parameter& parameter, const Source& source, const BuildOptions& options);

}  // namespace stoker::tune
