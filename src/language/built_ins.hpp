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

/// What translated source needs before it: for CUDA, the OpenCL C library as far as `identifiers`
/// use it. It leaves a namespace open for CUDA, which `epilogue` closes.
std::string prologue(const std::set<std::string>& identifiers, const Target& target, Math math);
std::string epilogue(const Target& target);

}  // namespace stoker::language
