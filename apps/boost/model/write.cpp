#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <stoker/stoker.hpp>

#include "model/document.hpp"
#include "model/format.hpp"

namespace stoker::boost {
namespace {

Json tree_document(const Tree& tree, std::size_t id, std::size_t features) {
  constexpr std::int64_t kNoParent = 2147483647;
  const auto each = [&](const auto& field) {
    Json values = Json::array();
    for (const TreeNode& node : tree.nodes) values.push_back(std::invoke(field, node));
    return values;
  };
  const auto child = [&](std::int64_t side) {
    return each([&](const TreeNode& node) { return node.left == 0 ? -1 : node.left + side; });
  };
  std::vector<std::int64_t> parents(tree.nodes.size(), kNoParent);
  std::vector<std::size_t> categories, with_sets, set_starts, set_sizes;
  for (std::size_t at = 0; at < tree.nodes.size(); ++at) {
    const TreeNode& node = tree.nodes[at];
    if (node.left != 0) parents[node.left] = parents[node.left + 1] = static_cast<std::int64_t>(at);
    if (!node.is_categorical) continue;
    with_sets.push_back(at);
    set_starts.push_back(categories.size());
    set_sizes.push_back(node.categories.size());
    categories.insert(categories.end(), node.categories.begin(), node.categories.end());
  }
  return {{"id", id},
          {"left_children", child(0)},
          {"right_children", child(1)},
          {"parents", parents},
          {"split_indices", each(&TreeNode::feature)},
          {"split_conditions", each(&TreeNode::value)},
          {"split_type", each([](const TreeNode& node) { return int{node.is_categorical}; })},
          {"default_left", each([](const TreeNode& node) { return int{node.missing_left}; })},
          {"base_weights", each(&TreeNode::weight)},
          {"loss_changes", each(&TreeNode::gain)},
          {"sum_hessian", each(&TreeNode::cover)},
          {"categories", categories},
          {"categories_nodes", with_sets},
          {"categories_segments", set_starts},
          {"categories_sizes", set_sizes},
          {"tree_param",
           {{"num_deleted", "0"},
            {"num_feature", std::to_string(features)},
            {"num_nodes", std::to_string(tree.nodes.size())},
            {"size_leaf_vector", "1"}}}};
}

/// XGBoost finds a name by bisection, through each feature's codes in the order of their names.
Json categories_document(const std::vector<Feature>& features) {
  constexpr int kInt64 = 15;
  Json names = Json::array();
  std::vector<std::size_t> starts{0}, sorted;
  for (const Feature& feature : features) {
    std::vector<std::int64_t> values, offsets;
    for (const std::string& name : feature.categories) {
      sorted.push_back(sorted.size() - starts.back());
      if (feature.has_integer_names) {
        values.push_back(std::stoll(name));
        continue;
      }
      if (offsets.empty()) offsets.push_back(0);
      for (const char byte : name) values.push_back(static_cast<std::int8_t>(byte));
      offsets.push_back(static_cast<std::int64_t>(values.size()));
    }
    std::sort(sorted.begin() + starts.back(), sorted.end(), [&](std::size_t a, std::size_t b) {
      return feature.has_integer_names ? values[a] < values[b]
                                       : feature.categories[a] < feature.categories[b];
    });
    starts.push_back(sorted.size());
    // XGBoost 3.5 has a new key for the bytes of names, and warns if it finds only the old one.
    names.push_back(feature.has_integer_names ? Json{{"type", kInt64}, {"values", values}}
                                              : Json{{"offsets", offsets}, {"values", values}});
    for (const std::int64_t byte : offsets.empty() ? offsets : values)
      names.back()["utf8_bytes"].push_back(static_cast<std::uint8_t>(byte));
  }
  if (sorted.empty())
    return {{"enc", sorted}, {"feature_segments", sorted}, {"sorted_idx", sorted}};
  return {{"enc", names}, {"feature_segments", starts}, {"sorted_idx", sorted}};
}

Json objective_document(const Model& model) {
  Json objective{{"name", model.objective.name}};
  if (model.objective.is_multi_class()) {
    objective["softmax_multiclass_param"]["num_class"] = std::to_string(model.outputs());
  } else if (model.objective.name == "count:poisson") {
    objective["poisson_regression_param"]["max_delta_step"] = fmt::to_string(model.max_delta_step);
  } else if (model.objective.group == "reg_loss_param") {
    objective["reg_loss_param"]["scale_pos_weight"] = fmt::to_string(model.scale_pos_weight);
  }
  for (const ObjectiveSetting& setting : ObjectiveSettings::known()) {
    if (setting.group == model.objective.group)
      objective[setting.group][setting.name] = model.objective_settings.text(setting.name);
  }
  if (model.objective.preparation == Preparation::pairs &&
      model.objective_settings.number("lambdarank_unbiased") != 0) {
    objective["ti+"] = objective["tj-"] = Json::array();
    for (const auto& [of_better, of_worse] : model.position_biases) {
      objective["ti+"].push_back(of_better);
      objective["tj-"].push_back(of_worse);
    }
  }
  return objective;
}

/// XGBoost up to 3.0 silently takes 0.5 for a list, or for a number of over nine digits.
std::string base_score_text(const Model& model) {
  if (!model.has_one_base_score()) return Json(model.base_scores).dump();
  float score = model.base_scores[0];
  if (model.objective.link == layout::LOGIT)
    score = std::clamp(score, kLeastChance, 1 - kLeastChance);
  std::array<char, 32> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), score, std::chars_format::scientific).ptr};
}

Json attributes_document(const Model& model, Json own) {
  own["version"] = kAttributeVersion;
  for (std::size_t at = 0; at < model.features.size(); ++at) {
    if (model.features[at].may_have_cut_names) own["cut_names"].push_back(at);
  }
  if (!model.folded_scores.empty()) own["folded_scores"] = model.folded_scores;
  if (!model.classes.names.empty())
    own["classes"] = {{"names", model.classes.names}, {"are_numbers", model.classes.are_numbers}};
  if (const auto& columns = model.columns) {
    own["columns"] = {{"width", columns->width},
                      {"target", columns->target},
                      {"target_name", columns->target_name},
                      {"features", columns->features}};
    if (!columns->more_targets.empty()) own["columns"]["more_targets"] = columns->more_targets;
  }
  Json attributes = model.attributes;
  attributes["stoker"] = own.dump();
  return attributes;
}

/// `own` has more members for Stoker's attribute.
Json model_document(const Model& model, const Json& own) {
  Json trees = Json::array(), outputs = Json::array(), names = Json::array(), types = Json::array();
  for (const Tree& tree : model.trees) {
    trees.push_back(tree_document(tree, trees.size(), model.features.size()));
    outputs.push_back(tree.output);
  }
  // The releases that would misread a list of base scores refuse this count, and show it in their
  // message. Later ones read it up to the space.
  if (!model.has_one_base_score() && !trees.empty())
    trees.at(0)["tree_param"]["num_deleted"] = "0 (this model needs XGBoost 3.1 or later)";
  for (const Feature& feature : model.features) {
    if (!feature.name.empty()) names.push_back(feature.name);
    if (!feature.type.empty()) types.push_back(feature.type);
  }
  const std::size_t side_by_side =
      model.rounds() == 0 ? 1 : model.round_starts[1] / model.outputs();
  Json document{{"version", {3, 2, 0}}};
  document["learner"] = {
      {"attributes", attributes_document(model, own)},
      {"feature_names", std::move(names)},
      {"feature_types", std::move(types)},
      {"objective", objective_document(model)},
      {"learner_model_param",
       {{"base_score", base_score_text(model)},
        {"boost_from_average", "0"},
        {"num_class", std::to_string(model.objective.is_multi_class() ? model.outputs() : 0)},
        {"num_feature", std::to_string(model.features.size())},
        {"num_target", std::to_string(model.objective.is_multi_class() ? 1 : model.outputs())}}}};
  Json& booster = document["learner"]["gradient_booster"];
  booster["name"] = "gbtree";
  booster["model"] = {{"cats", categories_document(model.features)},
                      {"gbtree_model_param",
                       {{"num_parallel_tree", std::to_string(side_by_side)},
                        {"num_trees", std::to_string(model.trees.size())}}},
                      {"iteration_indptr", model.round_starts},
                      {"tree_info", std::move(outputs)}};
  booster["model"]["trees"] = std::move(trees);
  return document;
}

/// Only a tree can warn old releases off a list of base scores, so a model of classes without trees
/// is written with a round of lone leaves that hold them.
Json portable_document(const Model& model) {
  if (model.has_one_base_score() || !model.trees.empty() || !model.objective.is_multi_class())
    return model_document(model, Json::object());
  Model leaves = model;
  for (std::uint32_t output = 0; output < model.outputs(); ++output)
    leaves.trees.push_back({output, {TreeNode{.cover = 1}}});
  leaves.round_starts = {0, leaves.trees.size()};
  leaves.fold_base_scores();
  leaves.folded_scores.clear();
  return model_document(leaves, {{"has_only_base_scores", true}});
}

}  // namespace

Encoding encoding_for(const std::filesystem::path& path) {
  return path.extension() == ".ubj" ? Encoding::ubjson : Encoding::json;
}

std::string encode_model(const Model& model, Encoding encoding) {
  const Json document = portable_document(model);
  return encoding == Encoding::json ? document.dump() : as_ubjson(document);
}

void save_model(const Model& model, const std::filesystem::path& path) {
  write_atomically(path, encode_model(model, encoding_for(path)));
}

}  // namespace stoker::boost
