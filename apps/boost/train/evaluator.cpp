#include "train/evaluator.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "data/exact_sum.hpp"
#include "metrics/curves.hpp"

namespace stoker::boost {
namespace {

using Form = MetricKind::Form;

bool is_curve(const Metric& metric) {
  return metric.kind.form == Form::roc_curve || metric.kind.form == Form::precision_curve;
}

}  // namespace

Evaluator::Evaluator(const Engine& engine, const Table& table, const Model& model,
                     std::shared_ptr<const Rows> rows, std::vector<Metric> metrics)
    : engine_(engine),
      rows_(std::move(rows)),
      link_(model.objective.link),
      metrics_(std::move(metrics)),
      weights_(table, model, 1, engine),
      weights_on_device_(upload_weights(engine.queue, table, *rows_, weights_)) {
  for (const Metric& metric : metrics_) prepare_for(metric, table, model);
}

void Evaluator::prepare_for(const Metric& metric, const Table& table, const Model& model) {
  const MetricKind& kind = metric.kind;
  std::vector<float> settings = metric.kernel_settings(model.objective_settings);
  if (kind.settings.ends_with("_alpha")) {
    if (settings.size() != 1 && settings.size() != rows_->outputs)
      throw InvalidArgument(fmt::format("{} has {} levels for {} outputs", kind.settings,
                                        settings.size(), rows_->outputs));
    settings.resize(rows_->outputs, float{settings[0]});
  }
  settings_.push_back(engine_.queue.upload(settings));
  if (is_curve(metric) && table.has_queries && rows_->outputs != 1)
    throw InvalidArgument(
        fmt::format("{} within queries needs a model with one output", kind.name));
  const bool compares_labels = kind.form == Form::roc_curve && table.has_queries;
  if (kind.labels != Labels::number && link_ != layout::SOFTMAX && !compares_labels)
    check_labels(table, kind.labels, 0, kind.name, engine_.threads);
  if (kind.form == Form::of_queries && !queries_) queries_.emplace(engine_, table, *rows_, model);
  if (kind.form == Form::risk_sets) risk_sets_.emplace(engine_, table, *rows_);
  if (kind.name == "poisson-nloglik") {
    ExactSum sum;
    const auto add = [&](float label, float weight, std::uint64_t /*row*/) {
      int sign = 0;
      sum.add(weight * ::lgamma_r(std::max(label, 0.0F) + 1.0, &sign));
    };
    for (std::size_t output = 0; output < rows_->outputs; ++output)
      table.for_labels(add, output * rows_->label_step);
    log_factorials_ = sum.over(engine_.ranks);
  }
  if (!is_curve(metric) || !labels_.empty()) return;
  const WholeWeight whole(weights_.largest);
  for (std::size_t column = 0; column < table.label_columns; ++column) {
    const auto keep = [&](float label, float weight, std::uint64_t /*row*/) {
      labels_.push_back(label);
      if (column == 0) whole_weights_.push_back(whole(weight));
    };
    table.for_labels(keep, column);
  }
  if (!table.has_queries) return;
  query_starts_ = {0};
  for (const Part& part : table.parts) {
    const std::size_t before = query_starts_.back();
    for (const std::uint32_t end : part.query_starts.subspan(1))
      query_starts_.push_back(before + end);
  }
}

double Evaluator::sum_of(const Metric& metric, const View<float>& settings) const {
  const Queue& queue = engine_.queue;
  const Kernel kernel = engine_.kernel(Unit::scores, "score", metric.kind.formula);
  const Buffer<std::int64_t> on_device = queue.allocate<std::int64_t>(layout::SCORE_LIMBS);
  queue.fill(on_device, 0);
  for (std::size_t at = 0; at < rows_->shards.size(); ++at) {
    const Shard& rows = rows_->shards[at];
    queue.launch(kernel, engine_.shape.spread(rows.count, 4096), Group{engine_.shape.group},
                 rows.margins, rows.labels, rows_->label_step, weights_on_device_[at], settings,
                 narrow(rows.count), narrow(rows_->outputs), link_, on_device);
  }
  std::vector<std::int64_t> limbs = queue.download(on_device);
  engine_.ranks.all_reduce(limbs);
  if (limbs[layout::SCORE_LIMBS - 2] != 0 || limbs.back() != 0) return INFINITY;
  double sum = metric.kind.name == "poisson-nloglik" ? log_factorials_ : 0;
  for (int at = 0; at < layout::SCORE_LIMBS / 2; ++at) {
    // How a sum is cut in two depends on the device, so the carry comes first.
    const std::int64_t low = limbs[2 * at], high = limbs[2 * at + 1] + (low >> 32);
    sum += std::ldexp(std::ldexp(high, 32) + static_cast<double>(low & 0xFFFFFFFF), 16 * at - 150);
  }
  return sum;
}

std::vector<double> Evaluator::scores() {
  const bool has_classes = link_ == layout::SOFTMAX;
  const double terms = weights_.total * static_cast<double>(has_classes ? 1 : rows_->outputs);
  std::vector<double> all;
  for (const Metric& metric : metrics_) {
    const Form form = metric.kind.form;
    if (is_curve(metric)) {
      ScoredRows rows{rows_->download_margins(engine_.queue), labels_, whole_weights_,
                      rows_->outputs, has_classes};
      all.push_back(query_starts_.empty()
                        ? area_under_curve(form, std::move(rows), engine_.ranks)
                        : area_within_queries(form, rows, query_starts_, engine_.ranks));
    } else if (form == Form::of_queries) {
      all.push_back(queries_->score(metric));
    } else if (form == Form::risk_sets) {
      all.push_back(risk_sets_->score());
    } else {
      const double mean = sum_of(metric, settings_[all.size()]) / terms;
      all.push_back(form == Form::root_of_mean ? std::sqrt(mean) : mean);
    }
  }
  return all;
}

}  // namespace stoker::boost
