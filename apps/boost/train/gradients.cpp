#include "train/gradients.hpp"

namespace stoker::boost {

Gradients::Gradients(const Engine& engine, const Table& table, const Rows& rows, const Model& model,
                     const Weights& weights, float subsample)
    : engine_(engine),
      rows_(rows),
      loss_(model.objective.loss),
      outputs_(model.outputs()),
      max_delta_step_(model.max_delta_step),
      has_whole_weights_(weights.are_whole),
      sampled_below_(subsample < 1 ? static_cast<std::uint64_t>(std::ldexp(subsample, 64))
                                   : UINT64_MAX),
      normalise_(engine.kernel(Unit::gradients, "normalise")),
      differentiate_(engine.kernel(Unit::gradients, "differentiate")),
      quantise_(engine.kernel(Unit::gradients, "quantise")),
      weights_(upload_weights(engine.queue, table, weights)),
      pairs_(engine.queue.allocate<std::array<std::int32_t, 2>>(rows.count, {"gradients"})),
      norms_(engine.queue.allocate<std::array<float, 2>>(outputs_ > 1 ? rows.count : 0,
                                                         {"gradients"})),
      largest_(engine.queue.upload(std::array<std::uint32_t, 4>{})) {
  std::vector<std::array<std::uint64_t, 2>> starts;
  std::uint64_t start = 0;
  for (const Part& part : table.parts) {
    starts.push_back({start, part.first_row});
    start += part.matrix.rows;
  }
  parts_ = engine.queue.upload(starts);
}

void Gradients::find(std::size_t output, std::uint64_t key) {
  const Queue& queue = engine_.queue;
  const Range range = engine_.shape.spread(rows_.count, engine_.shape.is_cpu ? 8192 : 512);
  const Group group{engine_.shape.group};
  turn_ = 1 - turn_;
  if (output == 0 && !norms_.empty())
    queue.launch(normalise_, {rows_.count}, rows_.margins, narrow(outputs_), norms_);
  queue.launch(differentiate_, range, group, rows_.margins_of(output), rows_.labels, weights_,
               std::uint32_t{has_whole_weights_}, norms_, narrow(rows_.count), loss_,
               narrow(output), max_delta_step_, pairs_, largest());
  engine_.ranks.all_reduce(queue, largest(), Reduction::max);
  queue.launch(quantise_, range, group, pairs_, narrow(rows_.count), largest(),
               has_whole_weights_ ? weights_.view() : View<float>(), parts_, narrow(parts_.size()),
               sampled_below_, key);
}

}  // namespace stoker::boost
