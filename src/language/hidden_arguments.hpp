#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "language/signature.hpp"
#include "language/syntax.hpp"
#include "language/target.hpp"

namespace stoker::language {

/// The last argument of every translated kernel; launch.cl has the kernel's side. On a target
/// without pointers it is followed, in the same argument, by one 64-bit offset for each buffer.
/// A launch too large for the driver goes out in pieces, which differ only in this.
struct HiddenLaunch {
  std::array<std::uint64_t, 3> items;        ///< of the whole launch
  std::array<std::uint64_t, 3> groups;       ///< of the whole launch
  std::array<std::uint64_t, 3> first_group;  ///< of this piece
  std::array<std::uint64_t, 3> first_item;   ///< its global id, with the range's offset
  std::array<std::uint32_t, 3> piece_items;  ///< items past these only fill up the last group
  std::uint32_t dimensions;
};

// These two rewrite OpenCL C for a driver's compiler.

/// Turns each kernel that another function calls into a plain function and a kernel that calls it,
/// and drops kernels' prototypes. Afterwards a kernel's name stands only at its definition.
Syntax separate_called_kernels(Syntax syntax);

/// Gives kernels their hidden argument, and passes it to every function that asks where it is in
/// the range. Each kernel's name becomes its `placeholder`.
Syntax add_hidden_arguments(Syntax syntax, const std::vector<Signature>& signatures,
                            const Target& target);

inline std::string placeholder(const std::string& kernel) { return "__stoker_kernel_" + kernel; }

}  // namespace stoker::language
