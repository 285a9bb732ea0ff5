#pragma once

#include <functional>
#include <span>
#include <vector>

#include "compile/job.hpp"

/// What a worker does to jobs. Neither step throws: a failure becomes the job's error.
namespace stoker::compile {

/// Takes the job from the cache or, failing that, translates it. Returns whether it has ended.
bool prepare(Job& job);

/// Compiles prepared jobs of one compiler and one merge key, together if that works. Calls `finish`
/// for each as soon as it has ended, and then caches it. Returns those that another process is
/// building, unless `insist` is set.
std::vector<JobPointer> compile(std::span<const JobPointer> jobs, bool insist,
                                const std::function<void(Job&)>& finish);

}  // namespace stoker::compile
