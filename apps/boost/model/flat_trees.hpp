#pragma once

#include <array>

#include "model/model.hpp"

namespace stoker::boost {

/// Trees as the kernels read them. A tree's tests are in the order of its nodes.
struct FlatTrees {
  void add(const Tree& tree);

  std::vector<layout::Test> tests;
  std::vector<std::uint32_t> sets;
  std::vector<std::array<std::uint32_t, 2>> trees;  ///< each one's root and depth

 private:
  std::uint32_t add_set(const std::vector<std::uint32_t>& categories);
};

/// Numbers the tests' features again, so that only those in use have a number, and gives their
/// count, which is at least 1. `places` comes with -1 for each feature, and gets the new numbers.
std::size_t renumber_features(std::vector<layout::Test>& tests, std::vector<std::int32_t>& places);

}  // namespace stoker::boost
