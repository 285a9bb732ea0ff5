#pragma once

#include <algorithm>

#include "kernels/layout.hpp"
#include "scramble.hpp"

namespace stoker::boost::layout {

using std::max;
using std::min;

#define global  // NOLINT(readability-identifier-naming): OpenCL's keyword
#include "kernels/sampling.h"
#undef global

}  // namespace stoker::boost::layout
