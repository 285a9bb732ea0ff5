#pragma once

#include "train/bins.hpp"

namespace stoker::boost {

/// Which features each new node may be split on, by feature weights and interaction constraints.
class AllowedFeatures {
 public:
  /// If there are weights it takes the draws over from `settings`. A step has at most `most_new`
  /// nodes.
  AllowedFeatures(const Engine& engine, const Bins& bins, const Parameters& parameters,
                  const std::vector<Feature>& described, std::size_t most_new,
                  layout::Settings& settings);

  [[nodiscard]] bool draws() const { return !per_weight_.empty(); }
  /// A row of flags for each of the plan's new nodes. It is empty if there are no such rules.
  [[nodiscard]] View<std::uint8_t> find(const View<layout::Plan>& plan,
                                        const View<layout::Node>& nodes, std::size_t new_nodes,
                                        const Variable& key) const;

 private:
  const Engine& engine_;
  std::uint32_t features_, groups_ = 0;
  std::array<std::uint32_t, 4> drawn_;
  Buffer<float> per_weight_;
  Buffer<std::uint32_t> group_starts_, members_;
  Buffer<std::uint8_t> allowed_, marks_;
};

}  // namespace stoker::boost
