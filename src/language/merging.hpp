#pragma once

#include <optional>
#include <string>

#include "language/outline.hpp"

namespace stoker::language {

/// How a source can share one compilation with others without either noticing.
struct Merging {
  Names own_names;                 ///< to be renamed wherever they stand
  std::optional<std::string> key;  ///< empty if it must be compiled alone
};

Merging plan_merging(const Syntax& syntax);

}  // namespace stoker::language
