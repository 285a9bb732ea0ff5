#include "metrics/metric.hpp"

#include <algorithm>
#include <array>
#include <embedded/boost.hpp>

#include "data/assignment.hpp"

namespace stoker::boost {
namespace {

using Form = MetricKind::Form;

constexpr std::array<MetricKind, 23> kMetrics{{
    {"rmse", embedded::rmse_cl, Form::root_of_mean},
    {"rmsle", embedded::rmsle_cl, Form::root_of_mean, Labels::above_minus_one},
    {"mae", embedded::mae_cl},
    {"mape", embedded::mape_cl},
    {"mphe", embedded::mphe_cl, Form::mean, Labels::number, false, "huber_slope"},
    {"quantile", embedded::pinball_cl, Form::mean, Labels::number, false, "quantile_alpha"},
    {"expectile", embedded::expectile_loss_cl, Form::mean, Labels::number, false,
     "expectile_alpha"},
    {"logloss", embedded::logloss_cl},
    {"error", embedded::error_cl, Form::mean, Labels::number, false, "", true},
    {"mlogloss", embedded::mlogloss_cl, Form::of_classes},
    {"merror", embedded::merror_cl, Form::of_classes},
    {"poisson-nloglik", embedded::poisson_nloglik_cl},
    {"gamma-nloglik", embedded::gamma_nloglik_cl},
    {"gamma-deviance", embedded::gamma_deviance_cl, Form::mean, Labels::not_negative},
    {"tweedie-nloglik", embedded::tweedie_nloglik_cl, Form::mean, Labels::number, false,
     "tweedie_variance_power", true},
    {"aft-nloglik", embedded::aft_cl, Form::mean, Labels::interval, false,
     "aft_loss_distribution,aft_loss_distribution_scale"},
    {"interval-regression-accuracy", embedded::interval_accuracy_cl, Form::mean, Labels::interval,
     true},
    {"cox-nloglik", "", Form::risk_sets},
    {"auc", "", Form::roc_curve, Labels::chance, true},
    {"aucpr", "", Form::precision_curve, Labels::chance, true},
    {"ndcg", embedded::ndcg_cl, Form::of_queries, Labels::not_negative, true, "", true},
    {"map", embedded::map_cl, Form::of_queries, Labels::binary, true, "", true},
    {"pre", embedded::precision_cl, Form::of_queries, Labels::binary, true, "", true},
}};

}  // namespace

Metric::Metric(std::string_view its_name) : name(its_name) {
  counts_hopeless_as_zero = its_name.ends_with('-');
  its_name.remove_suffix(counts_hopeless_as_zero ? 1 : 0);
  const std::size_t at = its_name.find('@');
  std::vector<std::string_view> names(kMetrics.size());
  std::ranges::transform(kMetrics, names.begin(), &MetricKind::name);
  kind = kMetrics.at(place_among(names, its_name.substr(0, at), "metric"));
  const bool has_argument = at != std::string_view::npos, ranks = kind.form == Form::of_queries;
  if ((has_argument && !kind.takes_argument) || (counts_hopeless_as_zero && !ranks))
    throw InvalidArgument(fmt::format("the metric '{}' is unknown; try '{}'", name, kind.name));
  if (!has_argument) return;
  const Assignment given{name, its_name.substr(at + 1)};
  argument = ranks ? static_cast<float>(given.number(1, 1 << 24)) : given.number(-1e15F, 1e15F);
}

Metric Metric::usual_for(const Objective& objective, const ObjectiveSettings& settings) {
  if (objective.name == "reg:tweedie")
    return Metric(fmt::format("{}@{}", objective.metric, settings.number(objective.settings)));
  if (objective.preparation != Preparation::pairs ||
      settings.text("lambdarank_pair_method") != "topk")
    return Metric(objective.metric);
  const float top = settings.number("lambdarank_num_pair_per_sample");
  return Metric(fmt::format("{}@{:.0f}", objective.metric, top < 0x1p24F ? top : 32));
}

void Metric::require_fit(const Objective& objective) const {
  const bool is_curve = kind.form == Form::roc_curve || kind.form == Form::precision_curve;
  const bool fits = (is_curve || (kind.form == Form::of_classes) == objective.is_multi_class()) &&
                    (kind.labels == Labels::interval) == (objective.labels == Labels::interval) &&
                    (kind.form != Form::risk_sets || objective.link == layout::LOG);
  if (!fits)
    throw InvalidArgument(fmt::format("the metric {} does not fit {}; try {}", name, objective.name,
                                      objective.metric));
}

std::vector<float> Metric::kernel_settings(const ObjectiveSettings& settings) const {
  constexpr float kUsualThreshold = 0.5F;
  std::vector<float> numbers{argument.value_or(kUsualThreshold)};
  if (!argument && !kind.settings.empty()) numbers = settings.numbers(kind.settings);
  if (kind.name == "tweedie-nloglik" && (numbers[0] <= 1 || numbers[0] >= 2))
    throw InvalidArgument(
        "tweedie-nloglik needs a power between 1 and 2; give another eval_metric");
  return numbers;
}

}  // namespace stoker::boost
