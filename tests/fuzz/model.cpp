// The reader of XGBoost's models, in JSON and UBJSON, and of the checkpoints among them.

#include "input.hpp"
#include "model/format.hpp"
#include "train/checkpoint.hpp"

namespace {

using namespace stoker::boost;

/// Prediction trusts these, and does not check them again.
void check_trees(const Model& model) {
  for (const Tree& tree : model.trees) {
    fuzz::require(tree.output < model.outputs(), "a tree has one of the outputs");
    for (std::size_t at = 0; at < tree.nodes.size(); ++at) {
      const TreeNode& node = tree.nodes[at];
      fuzz::require(node.left == 0 || (node.left > at && node.left + 1 < tree.nodes.size()),
                    "children come after their parent");
      fuzz::require(node.feature < model.features.size(), "a split has one of the features");
    }
  }
}

/// As the task whose digests are all 0, which the seeds are checkpoints of.
void resume(const Model& checkpoint) try {
  const Model start = checkpoint.slice(0, 0);
  const Progress progress = progress_in(checkpoint, {"summary", "splits", {}, "rule"}, start, 2);
  fuzz::require(progress.model.trees.size() == progress.model.rounds() * start.outputs(),
                "a resumed round has a tree for each output");
} catch (const stoker::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a fair answer
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  Model model;
  try {
    model = decode_model(fuzz::as_text(data, size), "the input");
  } catch (const stoker::Error&) {
    return 0;
  }
  check_trees(model);
  resume(model);
  for (const Encoding encoding : {Encoding::json, Encoding::ubjson}) {
    const Model again = decode_model(encode_model(model, encoding), "what was written");
    fuzz::require(
        again.trees.size() == model.trees.size() && again.intercepts() == model.intercepts(),
        "a model that was read can be written and read again");
  }
  return 0;
}
