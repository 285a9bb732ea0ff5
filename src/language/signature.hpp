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
  bool is_unknown = false;    ///< only its size is known, so it may be a buffer or a value
  std::string handle_type{};  ///< of an image or a sampler, such as `image2d_t`
  bool is_written_image = false;
};

struct Signature {
  std::string name;
  std::vector<Parameter> parameters;
  std::vector<Passing> passing;
  std::array<std::size_t, 3> required_group{};  ///< zeros if it requires none
  /// The start of CUDA's dynamic shared memory holds local variables that are too large to be
  /// static.
  std::size_t dynamic_local_bytes = 0;
  bool depends_on_groups = false;
  bool uses_sub_groups = false;
  /// On CUDA from sm_90, it waits by itself for the kernel before it, so it may be started early.
  bool may_start_early = false;
  bool as_written = false;  ///< it has no hidden arguments
  std::string refusal;      ///< why this back end cannot run it, from FILE:LINE on
};

}  // namespace stoker::language
