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
      largest_(engine.queue.upload(std::array<std::uint32_t, 4>{})) {
  const Queue& queue = engine.queue;
  std::vector<Buffer<float>> uploaded = upload_weights(queue, table, rows, weights);
  for (const Shard& shard : rows.shards) {
    std::vector<std::array<std::uint64_t, 2>> starts;
    std::size_t start = 0;
    for (const Part& part : table.parts) {
      const Overlap own = overlap(start, part.matrix.rows, shard);
      if (own.count != 0) starts.push_back({own.in_shard, part.first_row + own.in_part});
      start += part.matrix.rows;
    }
    shards_.push_back(
        {std::move(uploaded[shards_.size()]),
         queue.allocate<std::array<std::int32_t, 2>>(shard.count, {"gradients"}),
         queue.allocate<std::array<float, 2>>(outputs_ > 1 ? shard.count : 0, {"gradients"}),
         queue.upload(starts)});
  }
}

void Gradients::start_tree(std::uint64_t key) {
  turn_ = 1 - turn_;
  // A graph need not be told of a key that no kernel reads.
  if (sampled_below_ != UINT64_MAX) key_.set(key);
}

void Gradients::find(std::size_t output) const {
  const Queue& queue = engine_.queue;
  const auto range_for = [&](std::size_t rows) {
    return engine_.shape.spread(rows, engine_.shape.is_cpu ? 8192 : 512);
  };
  const Group group{engine_.shape.group};
  for (std::size_t at = 0; at < shards_.size(); ++at) {
    const Shard& rows = rows_.shards[at];
    const OfShard& own = shards_[at];
    if (output == 0 && !own.norms.empty())
      queue.launch(normalise_, {rows.count}, rows.margins, narrow(outputs_), own.norms);
    queue.launch(differentiate_, range_for(rows.count), group, rows.margins_of(output), rows.labels,
                 own.weights, std::uint32_t{has_whole_weights_}, own.norms, narrow(rows.count),
                 loss_, narrow(output), max_delta_step_, own.pairs, largest());
  }
  engine_.ranks.all_reduce(queue, largest(), Reduction::max);
  for (const OfShard& own : shards_) {
    queue.launch(quantise_, range_for(own.pairs.size()), group, own.pairs, narrow(own.pairs.size()),
                 largest(), has_whole_weights_ ? own.weights.view() : View<float>(), own.parts,
                 narrow(own.parts.size()), sampled_below_, key_);
  }
}

}  // namespace stoker::boost
