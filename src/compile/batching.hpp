#pragma once

#include <cstddef>
#include <list>
#include <vector>

#include "compile/job.hpp"

namespace stoker::compile {

/// A guess at how long a prepared job takes to compile, in tokens.
std::size_t cost(const Job& job);

/// Removes `leader` from `waiting`, with as many jobs that can join it as `budget` allows.
std::vector<JobPointer> take_batch(std::list<JobPointer>& waiting,
                                   std::list<JobPointer>::iterator leader, std::size_t budget);

}  // namespace stoker::compile
