#pragma once

#include "language/c/tree.hpp"

namespace stoker::language::c {

enum class Reading {
  /// For a compiler of Stoker's making, which must know the meaning of every word.
  everything,
  /// For a driver's own compiler, which may know types and attributes that Stoker does not.
  /// Functions' bodies are passed over, and so is a type or variable that cannot be followed.
  declarations,
};

/// Takes preprocessed source. Throws BuildError, with the line, for whatever is not OpenCL C or
/// has a meaning that the front end cannot vouch for.
Unit parse(const Syntax& source, Reading reading);

}  // namespace stoker::language::c
