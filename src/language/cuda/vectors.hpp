#pragma once

#include <optional>
#include <string>

#include "language/outline.hpp"

namespace stoker::language {

/// The names of vector types: those built in that the source uses, and its typedefs of them.
Names vector_type_names(const Syntax& syntax);

/// The template arguments that pick a member's lanes, such as `0, 1` for `xy`. Empty if the name
/// is not a swizzle.
std::optional<std::string> lanes_of(const std::string& member);

/// Whether a member always names one lane.
bool is_one_lane(const std::string& member);

bool is_assignment(const Token& token);

}  // namespace stoker::language
