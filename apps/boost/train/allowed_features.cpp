#include "train/allowed_features.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace stoker::boost {

AllowedFeatures::AllowedFeatures(const Engine& engine, const Bins& bins,
                                 const Parameters& parameters,
                                 const std::vector<Feature>& described, std::size_t most_new,
                                 layout::Settings& settings)
    : engine_(engine),
      features_(settings.features),
      drawn_{settings.features_a_tree, settings.features_a_level, settings.features_a_node, 0} {
  const Queue& queue = engine.queue;
  const std::vector<float>& weights = parameters.feature_weights;
  if (!weights.empty() && weights.size() != described.size())
    throw InvalidArgument(fmt::format("there are {} feature_weights for {} features",
                                      weights.size(), described.size()));
  if (!weights.empty() && settings.features_a_node < features_) {
    // A feature without weight is drawn only when the others have run out.
    const float heaviest = std::max(std::ranges::max(weights), 1e-20F);
    std::vector<float> inverses;
    for (const layout::Feature& feature : bins.features)
      inverses.push_back(heaviest / std::max(weights[feature.source], heaviest * 1e-15F));
    per_weight_ = queue.upload(inverses);
    settings.features_a_tree = settings.features_a_level = settings.features_a_node = features_;
  }

  // Features without values have no bins, and no place in the kernels' count.
  std::vector<std::uint32_t> starts{0}, members;
  for (const std::set<std::size_t>& group : parameters.interacting_for(described)) {
    for (const std::size_t source : group) {
      const auto found =
          std::ranges::lower_bound(bins.features, source, {}, &layout::Feature::source);
      if (found != bins.features.end() && found->source == source)
        members.push_back(narrow(found - bins.features.begin()));
    }
    starts.push_back(narrow(members.size()));
    ++groups_;
  }
  if (groups_ != 0) {
    group_starts_ = queue.upload(starts);
    members_ = queue.upload(members);
    marks_ = queue.allocate<std::uint8_t>(most_new * features_, {"candidates"});
  }
  if (groups_ != 0 || draws())
    allowed_ = queue.allocate<std::uint8_t>(most_new * features_, {"candidates"});
}

View<std::uint8_t> AllowedFeatures::find(const View<layout::Plan>& plan,
                                         const View<layout::Node>& nodes, std::size_t new_nodes,
                                         const Variable& key) const {
  if (allowed_.empty()) return {};
  const std::size_t lanes = engine_.shape.lanes;
  engine_.queue.launch(engine_.kernel(Unit::allowed, "allow"), {new_nodes * lanes}, Group{lanes},
                       plan, nodes, features_, drawn_, per_weight_, key, group_starts_, groups_,
                       members_, allowed_, marks_);
  return allowed_;
}

}  // namespace stoker::boost
