#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "stoker/kernel.hpp"

namespace stoker::language {

/// What a launch must know of a parameter beyond its public description.
struct Passing {
  std::size_t alignment = 1;  ///< of the elements that it points to
  bool is_constant = false;   ///< a pointer to the constant address space
  bool is_number = false;     ///< a scalar value, not a vector or a struct
};

struct Signature {
  std::string name;
  std::vector<Parameter> parameters;
  std::vector<Passing> passing;
  std::array<std::size_t, 3> required_group{};  ///< zeros if it requires none
  bool depends_on_groups = false;
  bool uses_sub_groups = false;
  bool as_written = false;  ///< it has no hidden arguments
  std::string refusal;      ///< why this back end cannot run it, from FILE:LINE on
};

}  // namespace stoker::language
