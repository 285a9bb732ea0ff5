#include "train/gradients.hpp"

#include <fmt/format.h>

#include <embedded/boost.hpp>

namespace stoker::boost {
namespace {

std::vector<float> kernel_settings(const Model& model) {
  const Objective& objective = model.objective;
  if (objective.is_superseded) return {static_cast<float>(objective.link), model.max_delta_step};
  if (objective.settings.empty()) return {objective.fixed_setting};
  return model.objective_settings.numbers(objective.settings);
}

}  // namespace

std::string_view gradient_formula(const Objective& objective) {
  return objective.preparation == Preparation::pairs ? embedded::given_cl : objective.formula;
}

Gradients::Gradients(const Engine& engine, const Table& table, const Rows& rows, const Model& model,
                     const Weights& weights, const Parameters& parameters)
    : engine_(engine),
      rows_(rows),
      preparation_(model.objective.preparation),
      formula_(gradient_formula(model.objective)),
      positive_scale_(weights.positive_scale == model.scale_pos_weight ? 1
                                                                       : model.scale_pos_weight),
      per_weight_(static_cast<float>(1 / weights.total)),
      has_whole_weights_(weights.are_whole),
      most_added_((weights.are_whole ? static_cast<std::uint32_t>(weights.largest) : 1) << 23),
      sampled_below_(parameters.subsample < 1 && !parameters.samples_by_gradients
                         ? static_cast<std::uint64_t>(std::ldexp(parameters.subsample, 64))
                         : UINT64_MAX),
      differentiate_(engine.kernel(Unit::gradients, "differentiate", formula_)),
      quantise_(engine.kernel(Unit::gradients, "quantise", formula_)),
      settings_(engine.queue.upload(kernel_settings(model))),
      scales_(engine.queue.upload(std::vector<float>(rows.outputs))),
      largest_(engine.queue.upload(std::array<std::uint32_t, 4>{})) {
  if (preparation_ == Preparation::pairs) queries_.emplace(engine, table, rows, model);
  if (preparation_ == Preparation::risk_sets) risk_sets_.emplace(engine, table, rows);
  const bool prepares_rows = queries_ || risk_sets_ || preparation_ == Preparation::softmax;
  const bool freezes =
      parameters.parallel_trees > 1 || (model.objective.link == layout::GAPS && rows.outputs > 1);
  const Queue& queue = engine.queue;
  if (parameters.subsample < 1 && parameters.samples_by_gradients) {
    const auto all = static_cast<double>(table.all_rows);
    by_sizes_ = {static_cast<std::int64_t>(all * (1.0 - parameters.subsample)),
                 parameters.subsample / 1024,
                 queue.upload(std::vector<std::int64_t>(layout::SIZE_LEVELS)),
                 queue.allocate<float>(2, {"gradients"})};
  }
  std::vector<Buffer<float>> uploaded = upload_weights(queue, table, rows, weights);
  for (const Shard& shard : rows.shards) {
    std::vector<std::array<std::uint64_t, 2>> starts;
    std::size_t start = 0;
    for (const Part& part : table.slice(shard.first, shard.count))
      starts.push_back({std::exchange(start, start + part.matrix.rows), part.first_row});
    shards_.push_back(
        {std::move(uploaded[shards_.size()]),
         queue.allocate<std::array<std::int32_t, 2>>(shard.count, {"gradients"}),
         queue.allocate<std::array<float, 2>>(prepares_rows ? shard.count : 0, {"gradients"}),
         queue.allocate<float>(freezes ? shard.margins.size() : 0, {"margins"}),
         queue.upload(starts)});
  }
}

void Gradients::start_round(std::uint64_t key) {
  const Queue& queue = engine_.queue;
  are_given_ = false;
  for (std::size_t at = 0; at < shards_.size(); ++at) {
    const Shard& rows = rows_.shards[at];
    const OfShard& own = shards_[at];
    if (!own.frozen_margins.empty()) queue.copy(rows.margins, own.frozen_margins);
    if (preparation_ == Preparation::softmax)
      queue.launch(engine_.kernel(Unit::gradients, "normalise", formula_), {rows.count},
                   rows.margins, narrow(rows_.outputs), own.prepared);
  }
  if (preparation_ == Preparation::scales) find_scales();
  if (queries_) queries_->find_gradients(key, shards_[0].prepared);
  if (risk_sets_) risk_sets_->find_gradients(shards_[0].prepared);
}

void Gradients::start_round(const GivenGradients& given) {
  take_given(given.gradients, 0);
  take_given(given.hessians, 1);
  are_given_ = true;
}

void Gradients::take_given(const GivenGradients::Numbers& numbers, std::uint32_t is_hessian) {
  const Queue& queue = engine_.queue;
  const char* what = is_hessian != 0 ? "hessian" : "gradient";
  const std::size_t outputs = rows_.outputs;
  const std::size_t count = std::visit([](const auto& all) { return all.size(); }, numbers);
  if (count != rows_.count * outputs)
    throw InvalidArgument(fmt::format("the objective gave {} {}s, for {} rows of {} outputs", count,
                                      what, rows_.count, outputs));
  for (std::size_t at = 0; at < shards_.size(); ++at) {
    const Shard& rows = rows_.shards[at];
    auto& pairs = shards_[at].given;
    if (pairs.empty())
      pairs = queue.allocate<std::array<float, 2>>(rows.margins.size(), {"gradients"});
    const auto* on_host = std::get_if<std::span<const float>>(&numbers);
    const View<float> own =
        on_host != nullptr
            ? View<float>(upload_rows(queue, *on_host, rows.first, rows.count, outputs))
            : std::get<View<float>>(numbers).slice(rows.first * outputs, pairs.size());
    const Buffer<std::uint64_t> first_bad = queue.upload(std::array{UINT64_MAX});
    queue.launch(engine_.kernel(Unit::gradients, "take_given", embedded::given_cl), {rows.count},
                 own, narrow(outputs), is_hessian, pairs, first_bad);
    if (const std::uint64_t bad = queue.download(first_bad)[0]; bad != UINT64_MAX)
      throw InvalidArgument(fmt::format("the objective's {} of row {} is {}", what,
                                        rows.first + bad / outputs,
                                        queue.download(own.slice(bad, 1))[0]));
  }
}

void Gradients::find_scales() const {
  const Queue& queue = engine_.queue;
  const Kernel score = engine_.kernel(Unit::scores, "score", embedded::root_residual_cl);
  const auto limbs =
      queue.allocate<std::int64_t>(rows_.outputs * layout::SCORE_LIMBS, {"gradients"});
  queue.fill(limbs, 0);
  for (std::size_t at = 0; at < shards_.size(); ++at) {
    const Shard& rows = rows_.shards[at];
    for (std::size_t output = 0; output < rows_.outputs; ++output) {
      queue.launch(score, engine_.shape.spread(rows.count, 4096), Group{engine_.shape.group},
                   rows.margins_of(output),
                   rows.labels.slice(output * rows_.label_step * rows.count, rows.count), 0U,
                   shards_[at].weights, settings_, narrow(rows.count), 1U,
                   layout::uint{layout::IDENTITY},
                   limbs.slice(output * layout::SCORE_LIMBS, layout::SCORE_LIMBS));
    }
  }
  engine_.ranks.all_reduce(queue, limbs);
  queue.launch(engine_.kernel(Unit::gradients, "settle_scales", formula_), {rows_.outputs}, limbs,
               per_weight_, scales_);
}

void Gradients::start_tree(std::uint64_t key) {
  turn_ = 1 - turn_;
  // A graph need not be told of a key that no kernel reads.
  if (sampled_below_ != UINT64_MAX || by_sizes_) key_.set(key);
}

Range Gradients::range_for(std::size_t rows) const {
  return engine_.shape.spread(rows, engine_.shape.is_cpu ? 8192 : 512);
}

View<float> Gradients::whole_weights(const OfShard& own) const {
  return has_whole_weights_ && !are_given_ ? own.weights.view() : View<float>();
}

void Gradients::draw_by_sizes(const BySizes& sample) const {
  const Queue& queue = engine_.queue;
  const auto kernel = [&](std::string_view name) {
    return engine_.kernel(Unit::gradients, name, formula_);
  };
  const Group group{engine_.shape.group};
  for (const OfShard& own : shards_) {
    queue.launch(kernel("count_sizes"), range_for(own.pairs.size()), group, own.pairs,
                 narrow(own.pairs.size()), largest(), whole_weights(own), sample.counts);
  }
  engine_.ranks.all_reduce(queue, sample.counts);
  queue.launch(kernel("settle_chances"), {1}, Group{1}, sample.counts, sample.left_out, largest(),
               sample.rule);
  for (const OfShard& own : shards_) {
    queue.launch(kernel("draw_by_sizes"), range_for(own.pairs.size()), group, own.pairs,
                 narrow(own.pairs.size()), sample.rule, sample.least_chance, whole_weights(own),
                 own.parts, narrow(own.parts.size()), key_, largest());
  }
  engine_.ranks.all_reduce(queue, largest(), Reduction::max);
}

void Gradients::find(std::size_t output) const {
  const Queue& queue = engine_.queue;
  const Group group{engine_.shape.group};
  const Kernel differentiate =
      are_given_ ? engine_.kernel(Unit::gradients, "differentiate", embedded::given_cl)
                 : differentiate_;
  for (std::size_t at = 0; at < shards_.size(); ++at) {
    const Shard& rows = rows_.shards[at];
    const OfShard& own = shards_[at];
    queue.launch(
        differentiate, range_for(rows.count), group,
        (own.frozen_margins.empty() || are_given_ ? rows.margins : own.frozen_margins).view(),
        rows.labels, rows_.label_step, are_given_ ? View<float>() : own.weights.view(),
        std::uint32_t{has_whole_weights_}, are_given_ ? 1 : positive_scale_,
        are_given_ ? own.given.slice(output * rows.count, rows.count) : own.prepared.view(),
        scales_, settings_, narrow(rows.count), narrow(output), narrow(rows_.outputs), own.pairs,
        largest());
  }
  engine_.ranks.all_reduce(queue, largest(), Reduction::max);
  if (by_sizes_) draw_by_sizes(*by_sizes_);
  for (const OfShard& own : shards_) {
    queue.launch(quantise_, range_for(own.pairs.size()), group, own.pairs, narrow(own.pairs.size()),
                 largest(), whole_weights(own), own.parts, narrow(own.parts.size()), sampled_below_,
                 key_);
  }
}

}  // namespace stoker::boost
