#include <fmt/format.h>

#include <cmath>
#include <stoker/error.hpp>
#include <utility>

#include "data/file_bytes.hpp"
#include "data/table.hpp"
#include "model/document.hpp"
#include "model/format.hpp"

namespace stoker::boost {
namespace {

void require(bool holds, std::string_view complaint) {
  if (!holds) throw InvalidArgument(std::string(complaint));
}

/// A member that is not understood may change the predictions, as DART's weights do.
void require_known(const Json& object, std::initializer_list<std::string_view> names) {
  for (const auto& member : object.get_ref<const Json::object_t&>()) {
    if (std::ranges::count(names, member.first) == 0)
      throw InvalidArgument(
          fmt::format("it has '{:.40}', whose meaning Stoker does not know", member.first));
  }
}

/// XGBoost writes its parameters' numbers as text.
Json number_in(const Json& text) { return parse_document(text.get_ref<const std::string&>()); }

std::size_t below(std::size_t end, const Json& value, const char* what) {
  if (value.is_number_integer() && value.get<std::size_t>() < end) return value.get<std::size_t>();
  throw InvalidArgument(
      fmt::format("{} is {:.40}, and must be from 0 to below {}", what, value.dump(), end));
}

std::int64_t whole(const Json& value, const char* what) {
  if (value.is_number_integer()) return value.get<std::int64_t>();
  throw InvalidArgument(fmt::format("{} is not a whole number", what));
}

float finite(const Json& value, const char* what) {
  if (value.is_number() && std::isfinite(value.get<float>())) return value.get<float>();
  throw InvalidArgument(fmt::format("{} is not a finite number", what));
}

std::map<std::size_t, std::vector<std::uint32_t>> sets_of(const Json& tree) {
  std::map<std::size_t, std::vector<std::uint32_t>> sets;
  if (!tree.contains("categories_nodes")) return sets;
  const Json& all = tree.at("categories");
  std::size_t left = all.size();
  for (std::size_t at = 0; at < tree.at("categories_nodes").size(); ++at) {
    const std::size_t size = below(left + 1, tree.at("categories_sizes").at(at), "a set's size");
    const std::size_t start =
        below(all.size() - size + 1, tree.at("categories_segments").at(at), "a set's start");
    left -= size;
    auto& set = sets[whole(tree.at("categories_nodes").at(at), "a set's node")];
    while (set.size() < size)
      set.push_back(below(kCategoryCodes, all.at(start + set.size()), "a category"));
    std::ranges::sort(set);
  }
  return sets;
}

/// Nodes are numbered again as their parents come, which drops any that XGBoost pruned.
std::vector<TreeNode> nodes_of(const Json& tree, std::size_t features) {
  require(number_in(tree.at("tree_param").at("size_leaf_vector")) <= 1,
          "leaves of several outputs are not supported");
  require_known(tree,
                {"base_weights", "categories", "categories_nodes", "categories_segments",
                 "categories_sizes", "default_left", "id", "leaf_child_counts", "left_children",
                 "loss_changes", "parents", "right_children", "split_conditions", "split_indices",
                 "split_type", "sum_hessian", "tree_param"});
  const Json &lefts = tree.at("left_children"), &rights = tree.at("right_children");
  auto sets = sets_of(tree);
  std::vector<TreeNode> nodes(1);
  std::vector<bool> is_reached(lefts.size());
  // Taking parents in the order of their children keeps the file's numbers, if nothing was pruned.
  std::multimap<std::int64_t, std::pair<std::size_t, std::size_t>> waiting{
      {whole(lefts.at(0), "a child"), {0, 0}}};
  while (!waiting.empty()) {
    const auto [theirs, ours] = waiting.extract(waiting.begin()).mapped();
    require(!is_reached[theirs], fmt::format("node {} is reached twice", theirs));
    is_reached[theirs] = true;
    const auto field = [&, at = theirs](const char* name) -> const Json& {
      return tree.at(name).at(at);
    };
    TreeNode node{.weight = finite(field("base_weights"), "a weight"),
                  .gain = finite(field("loss_changes"), "a gain"),
                  .cover = finite(field("sum_hessian"), "a cover")};
    if (lefts.at(theirs) != -1) {
      node.left = nodes.size();
      node.feature = below(features, field("split_indices"), "a split's feature");
      node.missing_left = field("default_left") != 0 && field("default_left") != false;
      node.is_categorical =
          tree.contains("split_type") && below(2, field("split_type"), "a split's type") == 1;
      require(!node.is_categorical || sets.contains(theirs), "a categorical split has no set");
      if (node.is_categorical) node.categories = std::move(sets[theirs]);
      for (const Json* side : {&lefts, &rights}) {
        const std::size_t child = below(lefts.size(), side->at(theirs), "a child");
        waiting.emplace(whole(lefts.at(child), "a child"), std::pair(child, nodes.size()));
        nodes.emplace_back();
      }
    }
    if (!node.is_categorical) node.value = finite(field("split_conditions"), "a threshold or leaf");
    nodes[ours] = std::move(node);
  }
  return nodes;
}

/// Of XGBoost, which wrote the file or whose form it has.
bool is_at_least(const Json& document, std::int64_t major, std::int64_t minor) {
  const Json version = document.value("version", Json{0, 0});
  return std::pair(whole(version.at(0), "the version"), whole(version.at(1), "the version")) >=
         std::pair(major, minor);
}

void read_categories(const Json& names, bool are_cut_rightly, Feature& feature) {
  // XGBoost 3.5 gave the bytes of names a new key.
  const Json& values = names.at(names.contains("utf8_bytes") ? "utf8_bytes" : "values");
  feature.has_integer_names = !names.contains("offsets");
  if (feature.has_integer_names) {
    for (const Json& value : values)
      feature.categories.push_back(std::to_string(whole(value, "a category")));
    return;
  }
  const Json& offsets = names.at("offsets");
  for (std::size_t at = 0; at + 1 < offsets.size(); ++at) {
    const std::size_t end = below(values.size() + 1, offsets.at(at + 1), "the end of a name");
    std::string& name = feature.categories.emplace_back();
    for (std::size_t byte = below(end + 1, offsets.at(at), "the start of a name"); byte < end;
         ++byte)
      name += static_cast<char>(whole(values.at(byte), "a byte of a name"));
    const bool is_sound = are_cut_rightly ? is_utf8(name) : std::ranges::all_of(name, is_ascii);
    if (!is_sound) feature.may_have_cut_names = true;
  }
}

std::vector<Feature> features_of(const Json& document, const Json& forest) {
  const Json& learner = document.at("learner");
  std::vector<Feature> features(
      below(kMostFeatures + 1, number_in(learner.at("learner_model_param").at("num_feature")),
            "num_feature"));
  require(!features.empty(), "it has no features");
  const Json names = learner.value("feature_names", Json()),
             types = learner.value("feature_types", Json());
  const Json categories = forest.contains("cats") ? forest.at("cats").at("enc") : Json();
  for (const Json* list : {&names, &types, &categories})
    require(list->empty() || list->size() == features.size(),
            "its lists of features differ in length");
  const bool are_cut_rightly =
      is_at_least(document, 3, 4) || learner.value("attributes", Json()).contains("stoker");
  for (std::size_t at = 0; at < features.size(); ++at) {
    if (!names.empty()) features[at].name = names.at(at);
    if (!types.empty()) features[at].type = types.at(at);
    if (!categories.empty()) read_categories(categories.at(at), are_cut_rightly, features[at]);
    require(features[at].name.empty() == features[0].name.empty() &&
                features[at].type.empty() == features[0].type.empty(),
            "only some of its features have a name or a type");
  }
  return features;
}

void read_position_biases(const Json& objective, Model& model) {
  const Json &of_better = objective.at("ti+"), &of_worse = objective.at("tj-");
  require(of_better.size() == of_worse.size(), "ti+ and tj- differ in their lengths");
  for (std::size_t at = 0; at < of_better.size(); ++at)
    model.position_biases.push_back(
        {finite(of_better.at(at), "ti+"), finite(of_worse.at(at), "tj-")});
}

void read_objective(const Json& learner, Model& model) {
  const Json &objective = learner.at("objective"), &sizes = learner.at("learner_model_param");
  model.objective = objective_named(objective.at("name").get<std::string>());
  if (objective.contains("reg_loss_param"))
    model.scale_pos_weight = finite(
        number_in(objective.at("reg_loss_param").at("scale_pos_weight")), "scale_pos_weight");
  if (objective.contains("poisson_regression_param"))
    model.max_delta_step = finite(
        number_in(objective.at("poisson_regression_param").at("max_delta_step")), "max_delta_step");
  for (const ObjectiveSetting& setting : ObjectiveSettings::known()) {
    const Json group = objective.value(std::string(setting.group), Json::object());
    if (const auto found = group.find(setting.name); found != group.end())
      model.objective_settings.set(setting.name, found->get<std::string>());
  }
  if (objective.contains("ti+")) read_position_biases(objective, model);
  const std::size_t targets =
      below(kMostClasses + 1, number_in(sizes.value("num_target", Json("1"))), "num_target");
  const std::size_t wanted = model.objective.has_levels()
                                 ? model.objective_settings.numbers(model.objective.settings).size()
                                 : 1;
  require(targets == wanted || (targets > 1 && model.objective.takes_several_targets()),
          "num_target does not fit the objective");
  const std::size_t classes =
      below(kMostClasses + 1, number_in(sizes.at("num_class")), "num_class");
  require(model.objective.is_multi_class() == (classes > 1),
          "num_class does not fit the objective");
  // One number until XGBoost 3.1, and a list since.
  for (const Json& score : number_in(sizes.at("base_score")))
    model.base_scores.push_back(finite(score, "base_score"));
  const std::size_t outputs = std::max(classes, targets);
  require(model.outputs() == 1 || model.outputs() == outputs,
          "base_score does not fit the outputs");
  model.base_scores.resize(outputs, float{model.base_scores[0]});
  for (const float intercept : model.intercepts())
    require(std::isfinite(intercept), "base_score does not fit the objective");
}

/// XGBoost before 3.2 took a chance as it stood, however near to 0 or 1, and later ones do not.
void check_base_chance(const Json& document, const Model& model) {
  const float chance = model.base_scores[0];
  if (model.objective.link != layout::LOGIT ||
      (chance >= kLeastChance && chance <= 1 - kLeastChance))
    return;
  require(chance >= 0 && chance <= 1, "base_score does not fit the objective");
  require(is_at_least(document, 3, 2),
          "its base_score is within 1e-6 of 0 or 1, which has another meaning since XGBoost 3.2");
}

/// Until XGBoost 3.3, DART is a booster around a plain one.
const Json& forest_of(const Json& outer) {
  const bool is_dart = outer.at("name") == "dart";
  if (is_dart) require_known(outer, {"gbtree", "name", "weight_drop"});
  const Json& booster = is_dart ? outer.at("gbtree") : outer;
  const std::string name = booster.at("name");
  require(name == "gbtree", fmt::format("only the gbtree booster is supported, not {:.40}", name));
  const Json& forest = booster.at("model");
  require_known(booster, {"model", "name", "weight_drop"});
  require_known(forest, {"cats", "gbtree_model_param", "iteration_indptr", "tree_info", "trees",
                         "weight_drop"});
  return forest;
}

/// DART's weights go into the leaves, so that any release reads the model again.
void apply_tree_weights(const Json& holder, Model& model) {
  const Json weights = holder.value("weight_drop", Json());
  require(weights.empty() || weights.size() == model.trees.size(),
          "DART's weights do not fit its trees");
  for (std::size_t at = 0; at < weights.size(); ++at) {
    const float weight = finite(weights.at(at), "a tree's weight");
    require(std::abs(weight) <= 1, "a tree's weight is above 1");
    model.trees[at].scale_leaves(weight);
  }
}

/// Undoes the round that a model without trees is written with, unless XGBoost has added others.
void take_back_base_scores(Model& model) {
  if (model.trees.size() != model.outputs() || !model.objective.is_multi_class()) return;
  for (const Tree& tree : model.trees) {
    if (tree.nodes.size() != 1) return;
  }
  for (const Tree& tree : std::exchange(model.trees, {})) {
    model.base_scores[tree.output] += tree.nodes[0].value;
    require(std::isfinite(model.base_scores[tree.output]), "base_score is not a finite number");
  }
  model.round_starts = {0};
}

void read_own_attribute(const Json& own, Model& model) {
  require(own.at("version") <= kAttributeVersion, "a later Stoker wrote it; upgrade");
  if (own.contains("classes")) {
    model.classes = {own.at("classes").at("names"), own.at("classes").at("are_numbers")};
    require(model.classes.names.size() == std::max<std::size_t>(model.outputs(), 2),
            "its class names do not fit num_class");
  }
  for (const Json& place : own.value("cut_names", Json()))
    model.features[below(model.features.size(), place, "a feature")].may_have_cut_names = true;
  for (const Json& score : own.value("folded_scores", Json()))
    model.folded_scores.push_back(finite(score, "a folded base score"));
  require(model.folded_scores.empty() || model.folded_scores.size() == model.outputs(),
          "its folded base scores do not fit num_class");
  if (own.value("has_only_base_scores", false)) take_back_base_scores(model);
  if (!own.contains("columns")) return;
  const Json& columns = own.at("columns");
  FileColumns read{.width = below(SIZE_MAX, columns.at("width"), "the file's width"),
                   .target_name = columns.at("target_name")};
  read.target = below(read.width, columns.at("target"), "the target's column");
  for (const Json& place : columns.at("features"))
    read.features.push_back(below(read.width, place, "a feature's column"));
  for (const Json& target : columns.value("more_targets", Json()))
    read.more_targets.emplace_back(below(read.width, target.at(0), "a target's column"),
                                   target.at(1));
  require(read.features.size() == model.features.size(), "its columns do not fit num_feature");
  model.columns = std::move(read);
}

void read_rounds(const Json& forest, Model& model) {
  if (forest.contains("iteration_indptr")) {
    model.round_starts.clear();
    for (const Json& start : forest.at("iteration_indptr"))
      model.round_starts.push_back(whole(start, "a round's start"));
  } else {
    const Json each =
        number_in(forest.at("gbtree_model_param").value("num_parallel_tree", Json("1")));
    const std::size_t step =
        model.outputs() * std::max<std::size_t>(below(1U << 20, each, "num_parallel_tree"), 1);
    for (std::size_t end = step; end <= model.trees.size(); end += step)
      model.round_starts.push_back(end);
  }
  const auto& starts = model.round_starts;
  require(!starts.empty() && starts.front() == 0 && starts.back() == model.trees.size() &&
              std::ranges::is_sorted(starts),
          "its rounds do not fit its trees");
}

void read_model(const Json& document, Model& model, std::string& place) {
  const Json& learner = document.at("learner");
  const Json& forest = forest_of(learner.at("gradient_booster"));
  read_objective(learner, model);
  check_base_chance(document, model);
  model.features = features_of(document, forest);
  model.attributes = learner.value("attributes", decltype(model.attributes)());
  const std::size_t count = forest.at("trees").size();
  require(number_in(forest.at("gbtree_model_param").at("num_trees")) == count,
          "num_trees does not fit its trees");
  for (std::size_t at = 0; at < count; ++at) {
    place = fmt::format("in tree {}, ", at);
    const std::uint32_t output = below(model.outputs(), forest.at("tree_info").at(at), "the class");
    model.trees.push_back({output, nodes_of(forest.at("trees").at(at), model.features.size())});
  }
  place.clear();
  apply_tree_weights(learner.at("gradient_booster"), model);
  apply_tree_weights(forest, model);
  read_rounds(forest, model);
  if (const auto own = model.attributes.extract("stoker"))
    read_own_attribute(parse_document(own.mapped()), model);
}

}  // namespace

Model decode_model(std::string_view bytes, std::string_view name) {
  Model model;
  std::string place;
  const auto failure = [&](std::string_view cause) {
    return InvalidArgument(
        fmt::format("{} is not a usable XGBoost model: {}{}", name, place, cause));
  };
  try {
    read_model(parse_document(bytes), model, place);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw failure(message.substr(message.find("] ") + 2));
  } catch (const InvalidArgument& error) {
    throw failure(error.what());
  }
  return model;
}

Model load_model(const std::filesystem::path& path) {
  return decode_model(FileBytes(path).view(), path.string());
}

}  // namespace stoker::boost
