#pragma once

#include "language/syntax.hpp"

namespace stoker::language {

/// Throws LimitError for source that nests too deeply without brackets, such as a long run of unary
/// operators or of `else if`. Compilers recurse over such runs, Stoker's and the drivers' alike,
/// and would overflow their stacks.
void check_nesting(const Syntax& syntax);

}  // namespace stoker::language
