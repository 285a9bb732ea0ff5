#include "model/explainer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "model/flat_trees.hpp"

namespace stoker::boost {
namespace {

/// Each item keeps its way down in private memory, so there is a build for each of these depths.
constexpr std::array<std::pair<std::size_t, std::string_view>, 3> kDepths{
    {{16, "#define DEEPEST 16\n"}, {64, "#define DEEPEST 64\n"}, {256, "#define DEEPEST 256\n"}}};

/// Of the rows that reach its parent, by their cover.
double share_of(const Tree& tree, const TreeNode& parent, std::size_t child) {
  const double both = double{tree.nodes[parent.left].cover} + tree.nodes[parent.left + 1].cover;
  return both > 0 ? std::clamp(tree.nodes[child].cover / both, 0.0, 1.0) : 0.5;
}

/// For each node, of the leaves below it.
std::vector<double> means_of(const Tree& tree) {
  std::vector<double> means(tree.nodes.size());
  for (std::size_t at = means.size(); at-- > 0;) {
    const TreeNode& node = tree.nodes[at];
    if (node.left == 0) {
      means[at] = node.value;
      continue;
    }
    const double left = share_of(tree, node, node.left);
    means[at] = left * means[node.left] + (1 - left) * means[node.left + 1];
  }
  return means;
}

struct EdgeList {
  /// `root` is the place of the tree's first test.
  void add(const Tree& tree, std::uint32_t root, std::uint32_t parent = 0) {
    const TreeNode& node = tree.nodes[parent];
    if (node.left == 0) return;
    const auto same = std::find_if(way.rbegin(), way.rend(), [&](std::size_t above) {
      return edges[above].feature == node.feature;
    });
    const int earlier = same == way.rend() ? layout::NO_EDGE : static_cast<int>(*same);
    const float before = earlier == layout::NO_EDGE ? 1 : edges[earlier].through;
    if (earlier == layout::NO_EDGE) most_features = std::max(most_features, ++features);
    for (const std::uint32_t child : {node.left, node.left + 1}) {
      const auto share = static_cast<float>(share_of(tree, node, child));
      edges.push_back({root + parent, root + child, node.feature, narrow(way.size()), 0, earlier,
                       share, before * share});
      way.push_back(edges.size() - 1);
      add(tree, root, child);
      way.pop_back();
      ++edges.back().closes;
    }
    if (earlier == layout::NO_EDGE) --features;
  }

  std::vector<layout::Edge> edges;
  std::vector<std::size_t> way;
  std::size_t features = 0, most_features = 0;  ///< different ones on a way
};

/// A point and its weight in Gauss's rule of `count` points from 0 to 1, by Newton's method.
std::pair<double, double> gauss_point(std::size_t index, std::size_t count) {
  constexpr int kSteps = 8;
  const auto degree = static_cast<double>(count);
  double x = std::cos(std::numbers::pi * (static_cast<double>(index) + 0.75) / (degree + 0.5));
  double slope = 0;
  for (int step = 0; step < kSteps; ++step) {
    double value = x, previous = 1;
    for (std::size_t order = 2; order <= count; ++order) {
      const auto n = static_cast<double>(order);
      previous = std::exchange(value, ((2 * n - 1) * x * value - (n - 1) * previous) / n);
    }
    slope = degree * (x * value - previous) / (x * x - 1);
    x -= value / slope;
  }
  return {(1 - x) / 2, 1 / ((1 - x * x) * slope * slope)};
}

}  // namespace

Explainer::Explainer(const Device& device, const Model& model, Explanation kind)
    : kind_(kind), width_(model.features.size()), intercepts_(model.intercepts()) {
  const bool is_exact = kind == Explanation::contributions || kind == Explanation::interactions;
  // Leaves are told in the model's order, as if it had one output.
  std::vector<std::vector<const Tree*>> by_output(kind == Explanation::leaves ? 1
                                                                              : model.outputs());
  for (const Tree& tree : model.trees) by_output[tree.output % by_output.size()].push_back(&tree);
  FlatTrees flat;
  EdgeList list;
  std::vector<float> means;
  std::size_t deepest = 0;
  for (const auto& trees : by_output) {
    double& mean = means_of_outputs_.emplace_back();
    for (const Tree* tree : trees) {
      flat.add(*tree);
      const std::vector<double> own = means_of(*tree);
      means.insert(means.end(), own.begin(), own.end());
      mean += own[0];
      if (!is_exact) continue;
      deepest = std::max<std::size_t>(deepest, flat.trees.back()[1]);
      if (deepest > kDepths.back().first)
        throw InvalidArgument(fmt::format(
            "exact contributions take trees up to a depth of {}; ask for approximate ones",
            kDepths.back().first));
      list.add(*tree, flat.trees.back()[0]);
    }
    first_trees_.push_back(narrow(flat.trees.size()));
    first_edges_.push_back(narrow(list.edges.size()));
  }
  program_ = program_of(device, Unit::explain, std::ranges::find_if(kDepths, [&](const auto& it) {
                                                 return it.first >= deepest;
                                               })->second);

  const Queue queue(device);
  tests_ = queue.upload(flat.tests, {"model"});
  sets_ = queue.upload(flat.sets, {"model"});
  trees_ = queue.upload(flat.trees, {"model"});
  means_ = queue.upload(means, {"model"});
  edges_ = queue.upload(list.edges, {"model"});
  // A rule of n points is exact below the degree 2n.
  rule_.resize(divide_up(list.most_features, 8));
  for (std::size_t at = 0; at < rule_.size(); ++at) {
    Points& points = rule_[at];
    std::vector<std::array<float, 4>> inverses(list.edges.size());
    for (std::size_t lane = 0; lane < 4; ++lane) {
      const auto [exact_place, weight] = gauss_point(4 * at + lane, 4 * rule_.size());
      const double place = points.places[lane] = static_cast<float>(exact_place);
      points.weights[lane] = static_cast<float>(weight);
      points.per_unknown[lane] = static_cast<float>(1 / (1 - place));
      for (std::size_t edge = 0; edge < inverses.size(); ++edge)
        inverses[edge][lane] =
            static_cast<float>(1 / ((1 - place) * list.edges[edge].through + place));
    }
    points.inverses = queue.upload(inverses, {"model"});
  }
  queue.finish();
}

std::size_t Explainer::cells_an_output() const {
  if (kind_ == Explanation::leaves) return trees_.size();
  return (width_ + 1) * (kind_ == Explanation::interactions ? width_ + 1 : 1);
}

std::size_t Explainer::cells() const { return means_of_outputs_.size() * cells_an_output(); }

void Explainer::submit(const Queue& queue, const View<float>& raw, const View<float>& cells) const {
  const std::size_t rows = raw.size() / width_, each = cells_an_output() * rows;
  // A CPU's driver keeps the private memory of a whole group on one stack.
  const Group group{queue.device().info().kind == DeviceKind::cpu ? 16U : 64U};
  queue.fill(cells, 0);
  for (std::size_t output = 0; output < means_of_outputs_.size(); ++output) {
    const View<float> own = cells.slice(output * each, each);
    const auto trees =
        trees_.slice(first_trees_[output], first_trees_[output + 1] - first_trees_[output]);
    const auto launch = [&](const char* kernel, const auto&... rest) {
      queue.launch(program_->kernel(kernel), {rows}, group, raw, narrow(width_), tests_, sets_,
                   rest..., own);
    };
    if (kind_ == Explanation::leaves) launch("find_leaves", trees, narrow(trees.size()));
    if (kind_ == Explanation::approximate_contributions)
      launch("credit_splits", trees, narrow(trees.size()), means_);
    for (const Points& points : rule_) {
      launch("share_out", edges_, first_edges_[output], first_edges_[output + 1], points.inverses,
             points.places, points.weights, points.per_unknown,
             std::uint32_t{kind_ == Explanation::interactions});
    }
  }
}

void Explainer::explain(const Queue& queue, const Matrix& matrix,
                        std::span<const float> base_margins, std::span<float> results) const {
  matrix.check();
  if (matrix.width != width_)
    throw InvalidArgument(
        fmt::format("the data has {} features, and the model {}", matrix.width, width_));
  const std::size_t count = cells(), outputs = intercepts_.size();
  require_base_margins(base_margins.size(), matrix.rows, outputs);
  if (results.empty()) return;
  const auto explain_run = [&](std::size_t first, const View<float>& raw) {
    const std::size_t rows = raw.size() / width_;
    const Buffer<float> on_device = queue.allocate<float>(rows * count, {"explanations"});
    submit(queue, raw, on_device);
    const std::vector<float> by_cell = queue.download(on_device);
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t cell = 0; cell < count; ++cell)
        results[(first + row) * count + cell] = by_cell[cell * rows + row];
    }
  };
  matrix.stream(queue, count, [&](std::size_t first, const Cells& cells) {
    cells.spread(queue, {}, width_,
                 [&](std::size_t more, const View<float>& raw) { explain_run(first + more, raw); });
  });
  if (kind_ == Explanation::leaves) return;
  for (std::size_t at = 0; at < matrix.rows * outputs; ++at) {
    const float start = base_margins.empty() ? intercepts_[at % outputs] : base_margins[at];
    results[(at + 1) * cells_an_output() - 1] =
        static_cast<float>(start + means_of_outputs_[at % outputs]);
  }
}

}  // namespace stoker::boost
