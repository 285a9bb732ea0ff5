#include "train/survey.hpp"

#include <algorithm>

#include "data/exact_sum.hpp"

namespace stoker::boost {
namespace {

float largest_weight(const Table& table, const Communicator& ranks) {
  if (!table.is_weighted) return 1;
  float largest = 1e-15F;
  table.for_labels([&](float /*label*/, float weight, std::uint64_t /*row*/) {
    largest = std::max(largest, weight);
  });
  return reduced(ranks, largest, Reduction::max);
}

}  // namespace

Survey::Survey(const Engine& its_engine, const Table& its_table)
    : engine(its_engine),
      table(its_table),
      whole(largest_weight(table, engine.ranks)),
      is_on_device(table.is_on_device()) {
  if (!is_on_device || !table.is_weighted) return;
  for (const Part& part : table.parts) {
    std::vector<std::uint32_t> own(part.matrix.rows);
    for (std::size_t row = 0; row < own.size(); ++row) own[row] = narrow(whole(part.weight(row)));
    weights_.push_back(engine.queue.upload(own, {"weights"}));
  }
}

void Survey::on_device(
    const std::function<void(const Cells&, const View<std::uint32_t>&, std::uint64_t)>& use) const {
  for (std::size_t at = 0; at < table.parts.size(); ++at) {
    const Part& part = table.parts[at];
    part.matrix.stream(engine.queue, 0, [&](std::size_t first, const Cells& cells) {
      use(cells, weights_.empty() ? View<std::uint32_t>() : weights_[at].slice(first, cells.rows),
          part.first_row + first);
    });
  }
}

}  // namespace stoker::boost
