#include "objectives/objective.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <embedded/boost.hpp>

#include "data/assignment.hpp"

namespace stoker::boost {
namespace {

/// XGBoost before 3.5 needs this group for some objectives that have no use for it.
constexpr std::string_view kRegression = "reg_loss_param";

constexpr Objective logistic(std::string_view name, std::string_view metric, layout::uint link) {
  return {.name = name,
          .formula = embedded::logistic_cl,
          .metric = metric,
          .link = link,
          .labels = Labels::chance,
          .group = kRegression,
          .scales_positives = true};
}

constexpr Objective softmax(std::string_view name) {
  return {name,         embedded::softmax_cl, "mlogloss",          layout::SOFTMAX,
          Labels::code, Start::class_shares,  Preparation::softmax};
}

constexpr Objective ranking(std::string_view name, std::string_view formula,
                            std::string_view metric, Labels labels) {
  return {name,
          formula,
          metric,
          layout::IDENTITY,
          labels,
          Start::zero,
          Preparation::pairs,
          "lambdarank_param"};
}

constexpr std::array kObjectives{
    Objective{.name = "reg:squarederror",
              .formula = embedded::squared_error_cl,
              .metric = "rmse",
              .group = kRegression,
              .scales_positives = true},
    Objective{"reg:absoluteerror", embedded::absolute_error_cl, "mae", layout::IDENTITY,
              Labels::number, Start::quantiles, Preparation::scales},
    Objective{"reg:pseudohubererror", embedded::pseudo_huber_cl, "mphe", layout::IDENTITY,
              Labels::number, Start::quantiles, Preparation::none, "pseudo_huber_param",
              "huber_slope"},
    Objective{"reg:quantileerror", embedded::quantile_cl, "quantile", layout::SORTED,
              Labels::number, Start::quantiles, Preparation::scales, "quantile_loss_param",
              "quantile_alpha"},
    Objective{"reg:expectileerror", embedded::expectile_cl, "expectile", layout::GAPS,
              Labels::number, Start::expectiles, Preparation::none, "expectile_loss_param",
              "expectile_alpha"},
    Objective{"reg:squaredlogerror", embedded::squared_log_cl, "rmsle", layout::IDENTITY,
              Labels::above_minus_one, Start::mean_log, Preparation::none, kRegression},
    Objective{"reg:tweedie", embedded::tweedie_cl, "tweedie-nloglik", layout::LOG,
              Labels::not_negative, Start::mean, Preparation::none, "tweedie_regression_param",
              "tweedie_variance_power"},
    Objective{.name = "count:poisson",
              .formula = embedded::tweedie_cl,
              .metric = "poisson-nloglik",
              .link = layout::LOG,
              .labels = Labels::not_negative,
              .fixed_setting = 1},
    Objective{.name = "reg:gamma",
              .formula = embedded::tweedie_cl,
              .metric = "gamma-deviance",
              .link = layout::LOG,
              .labels = Labels::positive,
              .group = kRegression,
              .fixed_setting = 2},
    logistic("reg:logistic", "rmse", layout::LOGIT),
    logistic("binary:logistic", "logloss", layout::LOGIT),
    logistic("binary:logitraw", "logloss", layout::IDENTITY),
    Objective{"binary:hinge", embedded::hinge_cl, "error", layout::STEP, Labels::binary,
              Start::majority},
    softmax("multi:softprob"),
    softmax("multi:softmax"),
    Objective{"survival:aft", embedded::aft_cl, "aft-nloglik", layout::LOG, Labels::interval,
              Start::log_time, Preparation::none, "aft_loss_param",
              "aft_loss_distribution,aft_loss_distribution_scale"},
    Objective{"survival:cox", embedded::given_cl, "cox-nloglik", layout::LOG, Labels::number,
              Start::zero, Preparation::risk_sets},
    ranking("rank:ndcg", embedded::swap_ndcg_cl, "ndcg", Labels::not_negative),
    ranking("rank:map", embedded::swap_map_cl, "map", Labels::binary),
    ranking("rank:pairwise", embedded::swap_pairwise_cl, "ndcg", Labels::not_negative),
};

}  // namespace

bool Objective::takes_several_targets() const {
  return !is_multi_class() && !has_levels() && labels != Labels::interval && start != Start::zero;
}

bool Objective::can_go_on_from(const Objective& other) const {
  const bool both_rank = preparation == Preparation::pairs && other.preparation == preparation;
  return both_rank || (link == other.link && labels == other.labels && formula == other.formula);
}

Objective Objective::as_in_old_checkpoints() const {
  Objective old = *this;
  old.is_superseded = is_multi_class() || name == "reg:absoluteerror" || name == "count:poisson";
  if (old.is_superseded) old.formula = embedded::superseded_cl;
  if (preparation == Preparation::scales) old.preparation = Preparation::none;
  return old;
}

Objective objective_named(std::string_view name) {
  if (name == "reg:linear") name = "reg:squarederror";
  std::vector<std::string_view> names(kObjectives.size());
  std::ranges::transform(kObjectives, names.begin(), &Objective::name);
  return kObjectives.at(place_among(names, name, "objective"));
}

const char* label_complaint(float label, Labels kind, std::size_t classes) {
  const auto unless = [](bool fits, const char* complaint) { return fits ? nullptr : complaint; };
  if (kind == Labels::chance) return unless(label >= 0 && label <= 1, "from 0 to 1");
  if (kind == Labels::binary) return unless(label == 0 || label == 1, "0 or 1");
  if (kind == Labels::code)
    return unless(label >= 0 && label < static_cast<float>(classes) && label == std::floor(label),
                  "a whole number from 0 to below num_class");
  if (kind == Labels::interval) return unless(label >= 0, "a time of 0 or more");
  if (kind == Labels::not_negative && label < 0) return "0 or more";
  if (kind == Labels::positive && label <= 0) return "above 0";
  if (kind == Labels::above_minus_one && label <= -1) return "above -1";
  return unless(std::abs(label) <= 1e15F,
                "a number of at most 1e15 in size; scale larger ones down");
}

}  // namespace stoker::boost
