#pragma once

#include <stoker/stoker.hpp>

#include "train/parameters.hpp"

namespace stoker::boost {

/// A grown tree that stays on the device, so that its leaves can be taken out of the margins again.
struct KeptTree {
  std::size_t output;
  Buffer<layout::Rule> rules;
  Buffer<std::uint32_t> sets;
  float weight = 1;  ///< by DART's count, which decides how likely it is to be dropped
  float scale = 1;   ///< of its leaves in the model, over those in `rules`
};

/// DART: a round is fitted without some of the earlier trees. They and the new ones are then scaled
/// down, so that together they do not overshoot.
struct Dropout {
  /// `key` decides the draw.
  Dropout(const DropoutParameters& parameters, std::span<const KeptTree> trees, float eta,
          std::uint64_t key);

  std::vector<std::size_t> dropped;
  float old_factor = 1, new_factor = 1;
};

}  // namespace stoker::boost
