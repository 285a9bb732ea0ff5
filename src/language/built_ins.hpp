#pragma once

#include <set>
#include <string>

#include "language/preprocessor.hpp"
#include "language/syntax.hpp"
#include "language/target.hpp"

/// The text that Stoker adds to a source. Only the parts in use are added: compilers are slow.
namespace stoker::language {

/// Defines the macros that every portable source can test.
void predefine(Preprocessor& preprocessor, const Target& target, Math math);

/// The parts of the built-in header that `source` uses, in OpenCL C, to stand before it.
Tokens built_in_header(const Tokens& source, const Target& target, Math math);

/// The parts of cuda/library that define the built-in functions of these names.
std::string cuda_library(const std::set<std::string>& names);

/// What rewritten OpenCL C with these identifiers needs before it.
std::string opencl_prologue(const std::set<std::string>& identifiers, const Target& target,
                            Math math);

}  // namespace stoker::language
