#include "train/queries.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "data/exact_sum.hpp"
#include "train/labels.hpp"

namespace stoker::boost {
namespace {

layout::Pairing pairing_of(const ObjectiveSettings& settings) {
  constexpr float kUsualTop = 32;
  const auto flag = [&](std::string_view name) { return settings.number(name) != 0 ? 1U : 0U; };
  const bool takes_top = settings.text("lambdarank_pair_method") == "topk";
  float count = settings.number("lambdarank_num_pair_per_sample");
  if (count >= 0x1p24F) count = takes_top ? kUsualTop : 1;
  const bool normalises = flag("lambdarank_normalization") != 0;
  return {.top = takes_top ? static_cast<std::uint32_t>(count) : 0,
          .has_exponential_gains = flag("ndcg_exp_gain"),
          .divides_by_distance = flag("lambdarank_score_normalization"),
          .normalises = normalises ? 1U : 0U,
          .pairs_a_row = normalises ? 1 : count,
          .weight = 1};
}

}  // namespace

Queries::Queries(const Engine& engine, const Table& table, const Rows& rows, const Model& model)
    : engine_(engine),
      rows_(rows.shards.front()),
      objective_(model.objective.name),
      formula_(model.objective.formula),
      pairing_(pairing_of(model.objective_settings)) {
  if (model.outputs() != 1) throw InvalidArgument("ranking needs a model with one output");
  if (!table.has_queries && table.all_parts > 1)
    throw InvalidArgument("ranking needs each row's qid, as one query cannot span several parts");
  if (rows.shards.size() > 1)
    throw OutOfMemory("ranking needs a device's rows to fit in one allocation");
  std::vector<std::uint32_t> query_of;
  ExactSum weight;
  for (const Part& part : table.parts) {
    const std::array<std::uint32_t, 2> whole{0, narrow(part.matrix.rows)};
    const auto own = table.has_queries ? part.query_starts : std::span<const std::uint32_t>(whole);
    for (std::size_t at = 0; at + 1 < own.size(); ++at) {
      query_of.insert(query_of.end(), own[at + 1] - own[at], narrow(weights_.size()));
      starts_.push_back(narrow(query_of.size()));
      first_rows_.push_back(part.first_row + own[at]);
      weight.add(weights_.emplace_back(table.has_queries ? part.weight(own[at]) : 1));
      while (discounts_.size() < own[at + 1] - own[at])
        discounts_.push_back(
            static_cast<float>(1 / std::log2(static_cast<double>(discounts_.size() + 2))));
    }
    labels_.insert(labels_.end(), part.labels.begin(), part.labels.end());
  }
  all_weights_ = weight.over(engine.ranks);
  const auto all_queries = reduced(engine.ranks, std::uint64_t{weights_.size()});
  pairing_.weight = static_cast<float>(static_cast<double>(all_queries) / all_weights_);
  if (model.objective_settings.number("lambdarank_unbiased") != 0) start_biases(model);

  const Queue& queue = engine.queue;
  starts_on_device_ = queue.upload(starts_, {"queries"});
  query_of_ = queue.upload(query_of, {"queries"});
  discounts_on_device_ = queue.upload(discounts_, {"queries"});
  order_ = queue.allocate<std::uint32_t>(rows_.count, {"queries"});
  ranked_ = queue.allocate<std::array<float, 2>>(rows_.count, {"queries"});
}

void Queries::start_biases(const Model& model) {
  constexpr std::size_t kPositionsWithoutTop = 32;
  const std::size_t longest = reduced(engine_.ranks, discounts_.size(), Reduction::max);
  biases_ = model.position_biases;
  biases_.resize(std::min(longest, pairing_.top == 0 ? kPositionsWithoutTop : pairing_.top),
                 {1, 1});
  bias_power_ = 1 / (1.0 + model.objective_settings.number("lambdarank_bias_norm"));
}

void Queries::learn_biases(std::span<const std::array<float, 2>> costs) {
  for (const std::size_t side : {0U, 1U}) {
    float largest = 0;
    for (const auto& cost : costs) largest = std::max(largest, cost[side]);
    largest = reduced(engine_.ranks, largest, Reduction::max);
    if (largest == 0 || std::isinf(largest)) continue;
    const WholeWeight whole(largest);
    std::vector<std::int64_t> sums(biases_.size());
    for (std::size_t query = 0; query < weights_.size(); ++query) {
      const std::size_t first = starts_[query], size = starts_[query + 1] - first;
      for (std::size_t position = 0; position < std::min(size, sums.size()); ++position)
        sums[position] += whole(costs[first + position][side]);
    }
    engine_.ranks.all_reduce(sums);
    for (std::size_t position = 0; sums[0] != 0 && position < sums.size(); ++position) {
      const double share = static_cast<double>(sums[position]) / static_cast<double>(sums[0]);
      biases_[position][side] = static_cast<float>(std::pow(share, bias_power_));
    }
  }
}

void Queries::check_gains() const {
  constexpr float kLargestLabel = 31;
  for (std::size_t query = 0; query < weights_.size(); ++query) {
    for (std::size_t row = starts_[query]; row < starts_[query + 1]; ++row) {
      if (labels_[row] <= kLargestLabel && labels_[row] == std::floor(labels_[row])) continue;
      throw InvalidArgument(fmt::format(
          "the label of row {} is {}; for NDCG it must be a whole number up to {}, unless "
          "ndcg_exp_gain is false",
          first_rows_[query] + row - starts_[query], labels_[row], kLargestLabel));
    }
  }
}

const Buffer<float>& Queries::inverse_ideals(std::uint32_t top) {
  if (inverse_ideals_.contains(top)) return inverse_ideals_.at(top);
  if (pairing_.has_exponential_gains != 0) check_gains();
  std::vector<float> inverses, best;
  for (std::size_t query = 0; query < weights_.size(); ++query) {
    best.resize(std::min(top, starts_[query + 1] - starts_[query]));
    std::partial_sort_copy(labels_.begin() + starts_[query], labels_.begin() + starts_[query + 1],
                           best.begin(), best.end(), std::greater());
    double ideal = 0;
    for (std::size_t place = 0; place < best.size(); ++place) {
      const double label = best[place];
      ideal +=
          (pairing_.has_exponential_gains != 0 ? std::exp2(label) - 1 : label) * discounts_[place];
    }
    inverses.push_back(ideal < 1e-30 ? 0 : static_cast<float>(1 / ideal));
  }
  return inverse_ideals_[top] = engine_.queue.upload(inverses, {"queries"});
}

std::vector<float> Queries::per_unlike() const {
  std::vector<float> shares, sorted;
  for (std::size_t query = 0; query < weights_.size(); ++query) {
    sorted.assign(labels_.begin() + starts_[query], labels_.begin() + starts_[query + 1]);
    std::ranges::sort(sorted);
    for (std::size_t row = starts_[query]; row < starts_[query + 1]; ++row) {
      const std::size_t unlike =
          sorted.size() - std::ranges::equal_range(sorted, labels_[row]).size();
      shares.push_back(1 / static_cast<float>(std::max<std::size_t>(unlike, 1)));
    }
  }
  return shares;
}

void Queries::arrange(const Program& program) const {
  argsort(engine_.queue, rows_.margins, order_,
          {Order::descending, Segments::at(starts_on_device_)});
  engine_.queue.launch(program.kernel("arrange"), {rows_.count}, starts_on_device_, query_of_,
                       order_, rows_.margins, rows_.labels, ranked_);
}

void Queries::find_gradients(std::uint64_t key, const View<std::array<float, 2>>& gradients) {
  const Queue& queue = engine_.queue;
  const auto costs =
      queue.allocate<std::array<float, 2>>(biases_.empty() ? 0 : rows_.count, {"queries"});
  if (rows_.count != 0) pair_rows(key, gradients, costs);
  if (!biases_.empty()) learn_biases(queue.download(costs));
}

void Queries::pair_rows(std::uint64_t key, const View<std::array<float, 2>>& gradients,
                        const View<std::array<float, 2>>& costs) {
  const Queue& queue = engine_.queue;
  const Program program = program_of(queue.device(), Unit::pairs, formula_);
  if (pairing_.top == 0 && per_unlike_.empty())
    per_unlike_ = queue.upload(per_unlike(), {"queries"});
  arrange(program);
  const auto hits =
      queue.allocate<std::array<float, 2>>(objective_ == "rank:map" ? rows_.count : 0, {"queries"});
  if (!hits.empty())
    queue.launch(program.kernel("count_hits"), {weights_.size()}, starts_on_device_, ranked_, hits);
  const View<float> ideals =
      objective_ == "rank:ndcg"
          ? inverse_ideals(pairing_.top == 0 ? UINT32_MAX : pairing_.top).view()
          : View<float>();
  const auto sums = queue.allocate<std::array<float, 2>>(rows_.count, {"queries"});
  const auto pulls = queue.allocate<float>(rows_.count, {"queries"});
  queue.launch(program.kernel("pair_up"), {rows_.count}, starts_on_device_, query_of_, order_,
               ranked_, hits, discounts_on_device_, ideals, per_unlike_, pairing_, key,
               queue.upload(biases_, {"queries"}), narrow(biases_.size()), sums, pulls, costs);
  queue.launch(program.kernel("finish_pairs"), {rows_.count}, starts_on_device_, query_of_, order_,
               sums, pulls, pairing_, gradients);
}

double Queries::score(const Metric& metric) {
  const Queue& queue = engine_.queue;
  const auto top = static_cast<std::uint32_t>(metric.argument.value_or(0x1p31F));
  const Buffer<float> on_device = queue.allocate<float>(weights_.size());
  if (rows_.count != 0) {
    const Program program = program_of(queue.device(), Unit::query_scores, metric.kind.formula);
    arrange(program);
    const View<float> ideals =
        metric.kind.name == "ndcg" ? inverse_ideals(top).view() : View<float>();
    queue.launch(program.kernel("score_queries"), {weights_.size()}, starts_on_device_, ranked_,
                 discounts_on_device_, ideals, pairing_.has_exponential_gains, top, on_device);
  }
  const std::vector<float> scores = queue.download(on_device);
  const double hopeless = metric.counts_hopeless_as_zero ? 0 : 1;
  ExactSum sum;
  for (std::size_t query = 0; query < scores.size(); ++query)
    sum.add((scores[query] < 0 ? hopeless : scores[query]) * weights_[query]);
  return sum.over(engine_.ranks) / all_weights_;
}

}  // namespace stoker::boost
