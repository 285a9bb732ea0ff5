#include "model/flat_trees.hpp"

#include <algorithm>
#include <bit>
#include <stoker/error.hpp>

#include "counts.hpp"

namespace stoker::boost {

void FlatTrees::add(const Tree& tree) {
  const std::uint32_t root = narrow(tests.size());
  std::vector<std::uint32_t> depths(tree.nodes.size());
  for (std::size_t at = 0; at < tree.nodes.size(); ++at) {
    const TreeNode& node = tree.nodes[at];
    if (node.left != 0) depths[node.left] = depths[node.left + 1] = depths[at] + 1;
    tests.push_back(
        {node.left == 0 ? 0 : root + node.left, node.feature,
         node.is_categorical ? add_set(node.categories) : std::bit_cast<std::uint32_t>(node.value),
         narrow((node.missing_left ? layout::TEST_MISSING_LEFT : 0) |
                (node.is_categorical ? layout::TEST_IS_SET : 0))});
  }
  trees.push_back({root, std::ranges::max(depths)});
}

std::uint32_t FlatTrees::add_set(const std::vector<std::uint32_t>& categories) {
  constexpr std::size_t kMostWords = 1U << 28;
  const std::size_t start = sets.size();
  sets.push_back(categories.empty() ? 0 : categories.back() / 32 + 1);
  if (start + sets.back() > kMostWords)
    throw InvalidArgument(
        "the model's sets of categories take over 1 GiB; number the categories from 0");
  sets.resize(sets.size() + sets.back());
  for (const std::uint32_t code : categories) sets[start + 1 + code / 32] |= 1U << code % 32;
  return narrow(start);
}

std::size_t renumber_features(std::vector<layout::Test>& tests, std::vector<std::int32_t>& places) {
  std::int32_t used = 0;
  for (layout::Test& test : tests) {
    if (test.left != 0 && places[test.feature] < 0) places[test.feature] = used++;
    test.feature = test.left == 0 ? 0 : places[test.feature];
  }
  return std::max(used, 1);
}

}  // namespace stoker::boost
