#include "train/parameters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <limits>
#include <numeric>
#include <stoker/error.hpp>

namespace stoker::boost {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t replaced = diagonal + (letter == to[at - 1] ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({replaced, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

std::size_t place_among(const std::vector<std::string_view>& names, std::string_view name,
                        std::string_view what) {
  const auto nearest = std::ranges::min_element(
      names, {}, [&](std::string_view known) { return edit_distance(name, known); });
  if (*nearest == name) return static_cast<std::size_t>(nearest - names.begin());
  throw InvalidArgument(fmt::format("the {} '{}' is unknown or not supported; the nearest is '{}'",
                                    what, name, *nearest));
}

std::string_view without_brackets(std::string_view item) {
  constexpr std::string_view kAround = " ()[]{}'\"";
  item.remove_prefix(std::min(item.find_first_not_of(kAround), item.size()));
  return item.substr(0, item.find_last_not_of(kAround) + 1);
}

/// From `a,b`, `(a, b)`, `[a, b]` or `{'a': 1}`.
std::vector<std::string_view> items_of(std::string_view list) {
  std::vector<std::string_view> items;
  for (std::size_t start = 0, end = 0; start < list.size(); start = end + 1) {
    end = std::min(list.find(',', start), list.size());
    const std::string_view item = without_brackets(list.substr(start, end - start));
    if (!item.empty()) items.push_back(item);
  }
  return items;
}

struct Assignment {
  template <class Number>
  [[nodiscard]] Number number(Number least = 0,
                              Number most = std::numeric_limits<Number>::max()) const {
    Number value{};
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, value);
    if (parsed.ec == std::errc() && parsed.ptr == end && value >= least && value <= most)
      return value;
    throw InvalidArgument(fmt::format(
        "{} is '{}', and must be a {}number from {} {}", name, text,
        std::is_integral_v<Number> ? "whole " : "", least,
        most == std::numeric_limits<Number>::max() ? "up" : fmt::format("to {}", most)));
  }
  std::size_t one_of(
      const std::vector<std::string_view>& choices) const {  // NOLINT: or only checks
    return place_among(choices, text, name);
  }

  std::string_view name, text;
};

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

void only_empty(Parameters& /*all*/, Assignment given) {
  if (!items_of(given.text).empty())
    throw InvalidArgument(fmt::format("the parameter '{}' is not supported", given.name));
}

void set_objective(Parameters& all, Assignment given) {
  std::vector<std::string_view> names;
  for (const Objective& objective : kObjectives) names.push_back(objective.name);
  all.objective = kObjectives[given.one_of(names)];
}

void add_metrics(Parameters& all, Assignment given) {
  for (const std::string_view item : items_of(given.text)) {
    const layout::uint metric = place_among({kMetrics.begin(), kMetrics.end()}, item, "metric");
    if (std::ranges::count(all.metrics, metric) == 0) all.metrics.push_back(metric);
  }
}

void set_base_score(Parameters& all, Assignment given) {
  all.base_score.clear();
  for (const std::string_view item : items_of(given.text))
    all.base_score.push_back(Assignment{given.name, item}.number(-1e30F, 1e30F));
}

/// Each with its names.
const std::vector<std::pair<std::string_view, Setter>>& setters() {
  using P = Parameters;
  using Whole = std::uint32_t;
  static const std::vector<std::pair<std::string_view, Setter>> all{
      {"objective", set_objective},
      {"eval_metric", add_metrics},
      {"base_score", set_base_score},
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
      {"booster", only({"gbtree"})},
      {"sampling_method", only({"uniform"})},
      {"num_parallel_tree", only({"1"})},
      {"multi_strategy", only({"one_output_per_tree"})},
      {"interaction_constraints,feature_weights,callbacks", only_empty},
      {"enable_categorical,validate_parameters,use_label_encoder",
       only({"true", "false", "True", "False", "1", "0"})},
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
  const std::array wholes{max_depth, max_leaves, max_bin, max_cat_to_onehot, max_cat_threshold};
  return fmt::format("{} {} {} {} {} {}", fmt::join(reals, " "), fmt::join(wholes, " "), by_gain,
                     seed, monotone_constraints, fmt::join(base_score, ","));
}

}  // namespace stoker::boost
