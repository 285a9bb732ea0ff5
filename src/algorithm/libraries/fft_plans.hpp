#pragma once

#include <memory>

#include "algorithm/call.hpp"
#include "backend/libraries.hpp"

namespace stoker::algorithm::libraries {

/// The plan of the call's device, which is made only if it is not among those used last. Null for a
/// real transform that must be done as a complex one.
std::shared_ptr<backend::TransformPlan> plan_for(const Call& call,
                                                 const backend::Transform& transform);

}  // namespace stoker::algorithm::libraries
