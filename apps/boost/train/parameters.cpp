#include "train/parameters.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <nlohmann/json.hpp>

#include "data/assignment.hpp"

namespace stoker::boost {
namespace {

using Setter = std::function<void(Parameters&, Assignment)>;

template <class Number, class Field>
Setter number(Field Parameters::*field, Number least = 0,
              Number most = std::numeric_limits<Number>::max()) {
  return [=](Parameters& all, Assignment given) { all.*field = given.number(least, most); };
}

Setter share(float Parameters::*field) { return number(field, 1e-6F, 1.0F); }

Setter only(const std::vector<std::string_view>& choices) {
  return [=](Parameters& /*all*/, Assignment given) { given.one_of(choices); };
}

void set_objective(Parameters& all, Assignment given) {
  all.objective = objective_named(given.text);
}

void add_metrics(Parameters& all, Assignment given) {
  for (const std::string_view item : items_of(given.text)) {
    if (std::ranges::count(all.metrics, item, &Metric::name) == 0) all.metrics.emplace_back(item);
  }
}

void ignore_flag(Parameters& /*all*/, Assignment given) { given.flag(); }

void refuse_as_linear(Parameters& /*all*/, Assignment given) {
  throw InvalidArgument(fmt::format(
      "{} belongs to the linear booster, gblinear, which is not supported", given.name));
}

void set_steps(Parameters& all, Assignment given) {
  constexpr std::array kSteps{TreeStep::grow, TreeStep::grow, TreeStep::refresh, TreeStep::prune};
  all.steps.clear();
  for (const std::string_view item : items_of(given.text))
    all.steps.push_back(kSteps.at(Assignment{given.name, item}.one_of(
        {"grow_quantile_histmaker", "grow_gpu_hist", "refresh", "prune"})));
}

Setter numbers(std::vector<float> Parameters::*field, float least) {
  return [=](Parameters& all, Assignment given) {
    (all.*field).clear();
    for (const std::string_view item : items_of(given.text))
      (all.*field).push_back(Assignment{given.name, item}.number(least, 1e30F));
  };
}

/// Each with its names.
const std::vector<std::pair<std::string_view, Setter>>& setters() {
  using P = Parameters;
  using Whole = std::uint32_t;
  static const std::vector<std::pair<std::string_view, Setter>> all{
      {"objective", set_objective},
      {"eval_metric", add_metrics},
      {"base_score", numbers(&P::base_score, -1e30F)},
      {"feature_weights", numbers(&P::feature_weights, 0)},
      {"eta,learning_rate", number(&P::eta, 0.0F, 1e3F)},
      {"lambda,reg_lambda", number<float>(&P::lambda)},
      {"alpha,reg_alpha", number<float>(&P::alpha)},
      {"gamma,min_split_loss", number<float>(&P::gamma)},
      {"min_child_weight", number<float>(&P::min_child_weight)},
      {"max_delta_step", number<float>(&P::max_delta_step)},
      {"scale_pos_weight", number(&P::scale_pos_weight, 0.0F, 1e9F)},
      {"subsample", share(&P::subsample)},
      {"colsample_bytree", share(&P::colsample_bytree)},
      {"colsample_bylevel", share(&P::colsample_bylevel)},
      {"colsample_bynode", share(&P::colsample_bynode)},
      {"max_depth", number<Whole>(&P::max_depth)},
      {"max_leaves", number<Whole>(&P::max_leaves)},
      {"max_bin", number<Whole>(&P::max_bin, 2, 16384)},
      {"num_class", number<Whole>(&P::num_class, 0, kMostClasses)},
      {"num_target", number<Whole>(&P::num_target, 1, kMostClasses)},
      {"max_cat_to_onehot", number<Whole>(&P::max_cat_to_onehot, 1)},
      {"max_cat_threshold", number<Whole>(&P::max_cat_threshold, 1)},
      {"seed,random_state", number(&P::seed, std::numeric_limits<std::int64_t>::min())},
      {"n_estimators,num_round,num_boost_round", number<Whole>(&P::rounds)},
      {"early_stopping_rounds", number<Whole>(&P::early_stopping_rounds)},
      {"verbosity", number<Whole>(&P::verbosity, 0, 3)},
      {"grow_policy",
       [](P& p, Assignment given) {
         p.by_gain = given.one_of({"depthwise", "lossguide"}) == 1;
       }},
      {"monotone_constraints", [](P& p, Assignment given) { p.monotone_constraints = given.text; }},
      {"device", [](P& p, Assignment given) { p.device = given.text == "auto" ? "" : given.text; }},
      {"nthread,n_jobs",
       [](P& p, Assignment given) { p.threads = std::max(given.number(-1024), 0); }},
      {"tree_method", only({"hist", "auto"})},
      {"updater", set_steps},
      {"process_type",
       [](P& p, Assignment given) {
         p.updates = given.one_of({"default", "update"}) == 1;
       }},
      {"refresh_leaf", [](P& p, Assignment given) { p.refreshes_leaves = given.flag(); }},
      {"feature_selector,top_k", refuse_as_linear},
      {"booster", only({"gbtree", "dart"})},
      {"rate_drop", [](P& p, Assignment given) { p.dropout.rate = given.number(0.0F, 1.0F); }},
      {"skip_drop", [](P& p, Assignment given) { p.dropout.skip = given.number(0.0F, 1.0F); }},
      {"one_drop", [](P& p, Assignment given) { p.dropout.at_least_one = given.flag(); }},
      {"sample_type",
       [](P& p, Assignment given) {
         p.dropout.by_weight = given.one_of({"uniform", "weighted"}) == 1;
       }},
      {"normalize_type",
       [](P& p, Assignment given) {
         p.dropout.as_a_forest = given.one_of({"tree", "forest"}) == 1;
       }},
      {"sampling_method",
       [](P& p, Assignment given) {
         p.samples_by_gradients = given.one_of({"uniform", "gradient_based"}) == 1;
       }},
      {"num_parallel_tree", number<Whole>(&P::parallel_trees, 1, 100'000)},
      {"disable_default_eval_metric",
       [](P& p, Assignment given) { p.has_default_metric = !given.flag(); }},
      {"max_cached_hist_node",
       [](P& /*p*/, Assignment given) { static_cast<void>(given.number<std::uint64_t>()); }},
      {"sparse_threshold",
       [](P& /*p*/, Assignment given) { static_cast<void>(given.number(0.0F, 1.0F)); }},
      {"debug_synchronize,use_rmm,use_cuda_async_pool", ignore_flag},
      {"multi_strategy", only({"one_output_per_tree"})},
      {"interaction_constraints",
       [](P& p, Assignment given) { p.interaction_constraints = given.text; }},
      {"callbacks", only({""})},
      {"enable_categorical,validate_parameters,use_label_encoder,seed_per_iteration", ignore_flag},
  };
  return all;
}

}  // namespace

Parameters::Parameters(const Assignments& assignments) {
  std::vector<std::string_view> names;
  std::vector<const Setter*> by_name;
  for (const auto& [aliases, setter] : setters()) {
    for (const std::string_view name : items_of(aliases)) names.push_back(name);
    by_name.resize(names.size(), &setter);
  }
  const Setter of_objective = [](Parameters& all, Assignment given) {
    all.objective_settings.set(given.name, given.text);
  };
  for (const ObjectiveSetting& setting : ObjectiveSettings::known()) names.push_back(setting.name);
  by_name.resize(names.size(), &of_objective);
  for (const auto& [name, text] : assignments)
    (*by_name[place_among(names, name, "parameter")])(*this, {name, text});
}

std::vector<int> Parameters::monotone_for(const std::vector<Feature>& features) const {
  const std::vector<std::string_view> items = items_of(monotone_constraints);
  if (items.size() > features.size())
    throw InvalidArgument(fmt::format("monotone_constraints has {} entries for {} features",
                                      items.size(), features.size()));
  std::vector<std::string_view> names;
  for (const Feature& feature : features) names.push_back(without_brackets(feature.name));
  std::vector<int> signs(features.size());
  for (std::size_t at = 0; at < items.size(); ++at) {
    std::string_view sign = items[at];
    std::size_t place = at;
    if (const std::size_t colon = sign.rfind(':'); colon != std::string_view::npos) {
      place = place_among(names, without_brackets(sign.substr(0, colon)), "feature");
      if (std::ranges::count(names, names[place]) > 1)
        throw InvalidArgument(
            fmt::format("several features are named like '{}'; give monotone_constraints as a list",
                        names[place]));
      sign = without_brackets(sign.substr(colon + 1));
    }
    signs[place] = Assignment{"monotone_constraints", sign}.number(-1, 1);
    if (signs[place] != 0 && features[place].is_categorical())
      throw InvalidArgument(
          fmt::format("feature {} has categories, so it cannot be monotone", place));
  }
  return signs;
}

std::vector<std::set<std::size_t>> Parameters::interacting_for(
    const std::vector<Feature>& features) const {
  if (items_of(interaction_constraints).empty()) return {};
  const auto lists = nlohmann::json::parse(interaction_constraints, nullptr, false);
  if (!lists.is_array() || !std::ranges::all_of(lists, &nlohmann::json::is_array))
    throw InvalidArgument(
        "interaction_constraints must be lists in a list, such as [[0, 1], [2, 3]]");
  std::vector<std::string_view> names;
  for (const Feature& feature : features) names.push_back(feature.name);
  std::vector<std::set<std::size_t>> groups;
  for (const nlohmann::json& list : lists) {
    std::set<std::size_t>& group = groups.emplace_back();
    for (const nlohmann::json& item : list) {
      if (item.is_string()) {
        group.insert(place_among(names, item.get_ref<const std::string&>(), "feature"));
      } else if (item.is_number_unsigned() && item < features.size()) {
        group.insert(item.get<std::size_t>());
      } else {
        throw InvalidArgument(fmt::format(
            "interaction_constraints takes features' names, or numbers below {}", features.size()));
      }
    }
  }
  return groups;
}

Assignments Parameters::growth() const {
  const auto text = [](auto number) { return fmt::to_string(number); };
  return {{"eta", text(eta)},
          {"lambda", text(lambda)},
          {"alpha", text(alpha)},
          {"gamma", text(gamma)},
          {"min_child_weight", text(min_child_weight)},
          {"max_delta_step", text(max_delta_step.value_or(0))},
          {"subsample", text(subsample)},
          {"sampling_method", samples_by_gradients ? "gradient_based" : "uniform"},
          {"colsample_bytree", text(colsample_bytree)},
          {"colsample_bylevel", text(colsample_bylevel)},
          {"colsample_bynode", text(colsample_bynode)},
          {"max_depth", text(max_depth)},
          {"max_leaves", text(max_leaves)},
          {"max_bin", text(max_bin)},
          {"max_cat_to_onehot", text(max_cat_to_onehot.value_or(UINT32_MAX))},
          {"max_cat_threshold", text(max_cat_threshold)},
          {"grow_policy", by_gain ? "lossguide" : "depthwise"},
          {"monotone_constraints", monotone_constraints},
          {"interaction_constraints", interaction_constraints}};
}

std::string Parameters::fingerprint() const {
  const std::array reals{eta,
                         lambda,
                         alpha,
                         gamma,
                         min_child_weight,
                         scale_pos_weight,
                         subsample,
                         colsample_bytree,
                         colsample_bylevel,
                         colsample_bynode,
                         max_delta_step.value_or(-1)};
  const std::array wholes{max_depth, max_leaves, max_bin, max_cat_to_onehot.value_or(0),
                          max_cat_threshold};
  std::string text = fmt::format("{} {} {} {} {} {}", fmt::join(reals, " "), fmt::join(wholes, " "),
                                 by_gain, seed, monotone_constraints, fmt::join(base_score, ","));
  // Stored checkpoints hold this text, so later parameters show only if they are given.
  if (!items_of(interaction_constraints).empty()) text += " " + interaction_constraints;
  if (!feature_weights.empty()) text += fmt::format(" by {}", fmt::join(feature_weights, ","));
  if (samples_by_gradients && subsample < 1) text += " gradient_based";
  if (parallel_trees != 1) text += fmt::format(" {} trees", parallel_trees);
  for (const auto& [name, value] : objective_settings.given())
    text += fmt::format(" {}={}", name, value);
  return text;
}

}  // namespace stoker::boost
