#include "train/dropout.hpp"

#include "scramble.hpp"

namespace stoker::boost {

Dropout::Dropout(const DropoutParameters& parameters, std::span<const KeptTree> trees, float eta,
                 std::uint64_t key) {
  const auto uniform = [&] { return static_cast<double>(scramble(++key) >> 11) * 0x1p-53; };
  if (trees.empty() || uniform() < parameters.skip) return;
  const auto weight_of = [&](std::size_t at) {
    return parameters.by_weight ? trees[at].weight : 1.0;
  };
  double total = 0;
  for (std::size_t at = 0; at < trees.size(); ++at) total += weight_of(at);
  for (std::size_t at = 0; at < trees.size(); ++at) {
    if (uniform() * total < parameters.rate * static_cast<double>(trees.size()) * weight_of(at))
      dropped.push_back(at);
  }
  if (dropped.empty() && parameters.at_least_one) {
    std::size_t at = 0;
    for (double left = uniform() * total; at + 1 < trees.size() && left >= weight_of(at); ++at)
      left -= weight_of(at);
    dropped.push_back(at);
  }
  if (dropped.empty()) return;
  const float count = parameters.as_a_forest ? 1 : static_cast<float>(dropped.size());
  old_factor = count / (count + eta);
  new_factor = 1 / (count + eta);
}

}  // namespace stoker::boost
