#include "train/checkpoint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "parallel.hpp"
#include "scramble.hpp"
#include "train/labels.hpp"

namespace stoker::boost {
namespace {

constexpr const char* kSummary = "stoker_checkpoint_of";
/// JSON, from version 2 on.
constexpr const char* kDetails = "stoker_checkpoint";
/// Version 3 has the same members as 2, but other gradients for some objectives, and another
/// default for categories.
constexpr int kVersion = 3, kLastOldVersion = 2;

/// Adding 0 makes -0 and 0 one value.
std::uint64_t hash_of(std::uint64_t row, std::uint64_t column, float value) {
  return scramble(scramble(row + 1) + (column << 32 | key_of(value + 0.0F)));
}

/// Each key names what it stands for, in a refusal.
nlohmann::json details_of(const Origin& origin) {
  const auto text = [](std::uint64_t hash) { return fmt::format("{:x}", hash); };
  return {{"version", origin.is_old ? kLastOldVersion : kVersion},
          {"labels", text(origin.training.labels)},
          {"weights", text(origin.training.weights)},
          {"features", text(origin.training.values)},
          {"feature types or constraints", origin.splits},
          {"early stopping", origin.stopping}};
}

void compare_details(const std::string& text, const Origin& origin) {
  const auto theirs = nlohmann::json::parse(text, nullptr, false);
  nlohmann::json ours = details_of(origin);
  if (!theirs.contains("version") || theirs.at("version") != ours.at("version"))
    throw InvalidArgument("the checkpoint is damaged, or a later Stoker wrote it");
  // Early stopping does not change the trees.
  if (origin.stopping.empty()) ours.erase("early stopping");
  for (const auto& member : ours.items()) {
    if (!theirs.contains(member.key()) || theirs.at(member.key()) != member.value())
      refuse_checkpoint("it differs in its " + member.key());
  }
}

template <class Number>
Number number_in(const Model& checkpoint, const std::string& attribute) {
  const auto found = checkpoint.attributes.find(attribute);
  if (found == checkpoint.attributes.end()) refuse_checkpoint("it differs in its early stopping");
  const std::string& text = found->second;
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size())
    throw InvalidArgument(fmt::format("the checkpoint's {} is not a number", attribute));
  return number;
}

/// Whether it has the trees of `start`, and after them rounds that training could have added.
bool goes_on_from(const Model& checkpoint, const Model& start, std::size_t trees_a_round) {
  const auto starts_with = [](const auto& all, const auto& first) {
    return std::ranges::mismatch(all, first).in2 == first.end();
  };
  if (checkpoint.features.size() != start.features.size() ||
      checkpoint.outputs() != start.outputs() || !starts_with(checkpoint.trees, start.trees) ||
      !starts_with(checkpoint.round_starts, start.round_starts))
    return false;
  for (std::size_t round = start.rounds(); round < checkpoint.rounds(); ++round) {
    if (checkpoint.round_starts[round + 1] - checkpoint.round_starts[round] != trees_a_round)
      return false;
  }
  return true;
}

}  // namespace

Digest digest_of(const Engine& engine, const Table& table) {
  const std::size_t threads = engine.threads;
  // The hashes are summed, which needs no order.
  std::vector<Digest> runs(threads);
  for (const Part& part : table.parts) {
    const std::size_t rows = part.matrix.rows;
    in_parallel(threads, threads, [&](std::size_t run) {
      Digest own = runs[run];
      for (std::size_t row = rows * run / threads; row < rows * (run + 1) / threads; ++row) {
        const std::uint64_t place = part.first_row + row;
        for (std::size_t column = 0; column < part.label_columns; ++column)
          own.labels += hash_of(place, column, part.label(row, column));
        own.weights += hash_of(place, 0, part.weight(row));
        if (part.matrix.on_device) continue;
        part.matrix.for_cells(row, 0, table.width, [&](std::size_t column, float value) {
          own.values += std::isnan(value) ? 0 : hash_of(place, column, value);
        });
      }
      runs[run] = own;
    });
    if (part.matrix.on_device) {
      const Buffer<std::uint64_t> sum = engine.queue.upload(std::array{runs[0].values});
      part.matrix.on_device->visit(engine.queue, "hash_cells", part.first_row, sum);
      runs[0].values = engine.queue.download(sum)[0];
    }
    // Base margins and queries count as labels, in columns that no label has.
    const std::size_t outputs = part.base_margins.size() / rows;
    for (std::size_t at = 0; at < part.base_margins.size(); ++at)
      runs[0].labels += hash_of(part.first_row + at / outputs, kMostClasses + 1 + at % outputs,
                                part.base_margins[at]);
    for (const std::uint32_t start : part.query_starts)
      runs[0].labels += start == rows ? 0 : hash_of(part.first_row + start, kMostClasses, 0);
  }
  Digest all;
  for (const Digest& run : engine.ranks.all_gather(runs).values)
    all = {all.values + run.values, all.labels + run.labels, all.weights + run.weights};
  return all;
}

bool is_old(const Model& checkpoint) {
  const auto details = checkpoint.attributes.find(kDetails);
  if (details == checkpoint.attributes.end()) return true;
  const auto parsed = nlohmann::json::parse(details->second, nullptr, false);
  return parsed.contains("version") && parsed.at("version") == kLastOldVersion;
}

void mark_as_checkpoint(Model& model, const Origin& origin) {
  model.attributes[kSummary] = origin.summary;
  model.attributes[kDetails] = details_of(origin).dump();
}

void unmark_as_checkpoint(Model& model) {
  for (const char* name : {kSummary, kDetails}) model.attributes.erase(name);
}

Progress progress_in(const Model& checkpoint, const Origin& origin, const Model& start,
                     std::size_t end) {
  const auto& attributes = checkpoint.attributes;
  if (!attributes.contains(kSummary)) refuse_checkpoint("it is a finished model");
  Progress progress{start, std::nullopt, attributes.contains(kDetails)};
  if (progress.is_of_known_data) compare_details(attributes.at(kDetails), origin);
  if (attributes.at(kSummary) != origin.summary)
    refuse_checkpoint(progress.is_of_known_data
                          ? "it differs in its parameters, or in the model that it goes on from"
                          : "its summary of them differs");
  if (!goes_on_from(checkpoint, start, origin.trees_a_round))
    refuse_checkpoint("it differs in the model that it goes on from");

  // Names and attributes are this task's, as they would be in an unbroken run.
  Model kept = checkpoint.slice(0, std::min(end, checkpoint.rounds()));
  progress.model.trees = std::move(kept.trees);
  progress.model.round_starts = std::move(kept.round_starts);
  progress.model.position_biases = std::move(kept.position_biases);
  if (origin.stopping.empty() || progress.model.rounds() == start.rounds()) return progress;
  progress.best.emplace(number_in<std::size_t>(checkpoint, "best_iteration"),
                        number_in<double>(checkpoint, "best_score"));
  if (progress.best->first >= progress.model.rounds())
    refuse_checkpoint("its best round is past the last that is asked for");
  return progress;
}

void refuse_checkpoint(std::string_view difference) {
  throw InvalidArgument(fmt::format(
      "the checkpoint is of other data or parameters: {}; remove it, or name another", difference));
}

}  // namespace stoker::boost
