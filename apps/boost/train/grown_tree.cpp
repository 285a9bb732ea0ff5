#include <limits>

#include "train/grower.hpp"

namespace stoker::boost {

std::vector<TreeNode> GrownTree::nodes(const Bins& bins) const {
  arrived.wait();
  const int hessian_exponent = std::max(static_cast<int>(largest[1] >> 23) - 149, -100);
  std::vector<TreeNode> tree(1);
  for (std::size_t id = 0; id < tree.size(); ++id) {
    const layout::Node& raw = raw_nodes[id];
    if (raw.left != 0) tree.resize(std::max<std::size_t>(tree.size(), raw.left + 2));
    TreeNode& node = tree[id];
    node.cover = std::ldexp(static_cast<float>(raw.h), hessian_exponent);
    node.weight = node.value = raw.value;
    if (raw.left == 0) continue;

    const layout::Feature& feature = bins.features[raw.feature];
    const std::span edges(&bins.edges[feature.first_edge], feature.bins);
    node.left = raw.left;
    node.feature = feature.source;
    node.weight = raw.weight;
    node.gain = raw.gain;
    node.missing_left = raw.missing_left != 0;
    node.is_categorical = feature.kind != layout::NUMERIC;
    // Past the last bin, only the missing go right.
    node.value =
        raw.bin + 1 < edges.size() ? edges[raw.bin + 1] : std::numeric_limits<float>::max();
    if (!node.is_categorical) continue;
    node.value = 0;
    for (std::size_t bin = 0; bin < edges.size(); ++bin) {
      if ((sets[id * bins.set_words + bin / 32] >> bin % 32 & 1) != 0)
        node.categories.push_back(static_cast<std::uint32_t>(edges[bin]));
    }
  }
  return tree;
}

}  // namespace stoker::boost
