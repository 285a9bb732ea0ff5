#include "train/tree_outbox.hpp"

#include <limits>

#include "train/gradients.hpp"

namespace stoker::boost {
namespace {

/// Whole trees of depth 8 fill this.
constexpr std::size_t kGatheredNodes = TreeOutbox::kMostGathered * 512;

std::vector<TreeNode> decode(const Bins& bins, const layout::Node* raw_nodes,
                             const std::uint32_t* sets, const std::uint32_t* largest) {
  const int hessian_exponent = unit_exponent(largest[1]);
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

}  // namespace

TreeOutbox::TreeOutbox(const Engine& engine, const Bins& bins)
    : engine_(engine), bins_(bins), copy_tree_(engine.kernel(Unit::growth, "copy_tree")) {
  if (engine.shape.is_cpu) return;
  const Queue& queue = engine.queue;
  gathered_ = {queue.allocate<layout::Node>(kGatheredNodes, {"tree"}),
               queue.allocate<std::uint32_t>(kGatheredNodes * bins.set_words, {"tree"}),
               queue.allocate<std::uint32_t>(kMostGathered * 2, {"tree"})};
}

void TreeOutbox::put(const RawTrees<View>& tree) {
  const std::size_t count = tree.nodes.size();
  if (next_.first_node + count > gathered_.nodes.size()) download_gathered();
  trees_.push_back(next_);
  if (count > gathered_.nodes.size()) return download(tree);
  engine_.queue.launch(copy_tree_, {count}, Group{engine_.shape.group}, tree.nodes, tree.sets,
                       tree.largest, narrow(bins_.set_words), narrow(next_.first_node),
                       narrow(next_.tree), gathered_.nodes, gathered_.sets, gathered_.largest);
  next_.first_node += count;
  if (++next_.tree == kMostGathered) download_gathered();
}

std::vector<TreeNode> TreeOutbox::take() {
  if (!trees_.front().download) download_gathered();
  const Place place = std::move(trees_.front());
  trees_.pop_front();
  const auto& [all, arrived] = *place.download;
  arrived.wait();
  return decode(bins_, all.nodes.data() + place.first_node,
                all.sets.data() + place.first_node * bins_.set_words,
                all.largest.data() + place.tree * 2);
}

void TreeOutbox::download(const RawTrees<View>& from) {
  const Queue& queue = engine_.queue;
  const auto copy_of = [&]<class T>(const View<T>& view) {
    HostBuffer<T> host = queue.allocate_host<T>(view.size(), {"tree"});
    queue.copy(view, host);
    return host;
  };
  const auto started = std::make_shared<const Download>(
      Download{{copy_of(from.nodes), copy_of(from.sets), copy_of(from.largest)}, queue.record()});
  for (Place& place : trees_) {
    if (!place.download) place.download = started;
  }
}

void TreeOutbox::download_gathered() {
  if (next_.tree == 0) return;
  download({gathered_.nodes.slice(0, next_.first_node),
            gathered_.sets.slice(0, next_.first_node * bins_.set_words),
            gathered_.largest.slice(0, next_.tree * 2)});
  next_ = {};
}

}  // namespace stoker::boost
