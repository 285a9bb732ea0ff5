#pragma once

#include "language/c/builder.hpp"

namespace stoker::language::c {

/// OpenCL's printf, as calls of a plain C printf: vectors are printed lane by lane, and each
/// argument has exactly the type that its conversion reads. The arguments are values.
Operand call_printf(Builder& builder, std::span<const Operand> arguments);

}  // namespace stoker::language::c
