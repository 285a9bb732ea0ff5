#pragma once

#include <string_view>

#include "language/c/overloads.hpp"

namespace stoker::language::c {

/// The overloads of a built-in function that arguments of these widths might take. Empty if no
/// built-in has the name. `as_type` and `printf` are not among them: they have no fixed signatures.
std::vector<Candidate> built_in_overloads(std::string_view name,
                                          std::span<const Operand> arguments);

/// Whether a work-item function's answer needs the launch's hidden argument.
bool asks_position(std::string_view name);

}  // namespace stoker::language::c
