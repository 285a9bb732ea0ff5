#include "objectives/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "data/assignment.hpp"

namespace stoker::boost {
namespace {

using SettingForm = ObjectiveSetting::Form;

const ObjectiveSetting& setting_named(std::string_view name) {
  return *std::ranges::find(ObjectiveSettings::known(), name, &ObjectiveSetting::name);
}

std::vector<float> parsed(const ObjectiveSetting& setting, std::string_view text) {
  constexpr std::size_t kMostLevels = 1000;
  const Assignment given{setting.name, text};
  if (setting.form == SettingForm::flag) return {given.flag() ? 1.0F : 0.0F};
  if (setting.form == SettingForm::choice)
    return {static_cast<float>(given.one_of(setting.choices))};
  if (setting.form == SettingForm::number) return {given.number(setting.least, setting.most)};
  std::vector<float> levels;
  for (const std::string_view item : items_of(text))
    levels.push_back(Assignment{setting.name, item}.number(0.0F, 1.0F));
  if (levels.empty() || levels.size() > kMostLevels || !std::ranges::is_sorted(levels))
    throw InvalidArgument(
        fmt::format("{} must be 1 to {} levels, in rising order", setting.name, kMostLevels));
  return levels;
}

}  // namespace

std::span<const ObjectiveSetting> ObjectiveSettings::known() {
  constexpr std::string_view kRanking = "lambdarank_param";
  static const std::vector<ObjectiveSetting> all{
      {"pseudo_huber_param", "huber_slope", "1", SettingForm::number, 1e-15F, 1e15F},
      {"tweedie_regression_param", "tweedie_variance_power", "1.5", SettingForm::number, 1, 2},
      {"quantile_loss_param", "quantile_alpha", "", SettingForm::levels},
      {"expectile_loss_param", "expectile_alpha", "", SettingForm::levels},
      {"aft_loss_param",
       "aft_loss_distribution",
       "normal",
       SettingForm::choice,
       0,
       0,
       {"normal", "logistic", "extreme"}},
      {"aft_loss_param", "aft_loss_distribution_scale", "1", SettingForm::number, 1e-6F, 1e6F},
      {kRanking, "lambdarank_pair_method", "topk", SettingForm::choice, 0, 0, {"topk", "mean"}},
      // This default is XGBoost's mark for "as the method has it".
      {kRanking, "lambdarank_num_pair_per_sample", "4294967295", SettingForm::number, 1, 0x1p32F},
      {kRanking, "lambdarank_normalization", "1", SettingForm::flag},
      {kRanking, "lambdarank_score_normalization", "1", SettingForm::flag},
      {kRanking, "lambdarank_unbiased", "0", SettingForm::flag},
      {kRanking, "lambdarank_bias_norm", "1", SettingForm::number, 0, 1e6F},
      {kRanking, "ndcg_exp_gain", "1", SettingForm::flag},
  };
  return all;
}

void ObjectiveSettings::set(std::string_view name, std::string_view text) {
  const ObjectiveSetting& setting = setting_named(name);
  const std::vector<float> values = parsed(setting, text);
  std::string& kept = given_[std::string(name)];
  kept = text;
  if (setting.form == SettingForm::flag) kept = fmt::to_string(values[0]);
  if (setting.form == SettingForm::levels) kept = fmt::format("[{}]", fmt::join(values, ","));
}

std::string ObjectiveSettings::text(std::string_view name) const {
  if (const auto found = given_.find(name); found != given_.end()) return found->second;
  const std::string_view usual = setting_named(name).usual;
  if (usual.empty()) throw InvalidArgument(fmt::format("the parameter {} must be given", name));
  return std::string(usual);
}

std::vector<float> ObjectiveSettings::numbers(std::string_view names) const {
  std::vector<float> all;
  for (const std::string_view name : items_of(names)) {
    const std::vector<float> own = parsed(setting_named(name), text(name));
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

}  // namespace stoker::boost
