#pragma once

#include <string_view>
#include <vector>

#include "language/c/tree.hpp"
#include "language/signature.hpp"

namespace stoker::language {

/// The signatures of `unit.kernels()`.
std::vector<Signature> portable_signatures(const c::Unit& unit);

/// Whether some word of a text lets a kernel see how its items are grouped.
bool reveals_groups(std::span<const Token> text);

}  // namespace stoker::language
