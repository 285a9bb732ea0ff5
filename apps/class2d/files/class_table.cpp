#include "files/class_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stoker/error.hpp>

namespace stoker::class2d {
namespace {

/// Null if there is none with rows.
const StarTable* block_named(const std::vector<StarTable>& blocks, std::string_view name) {
  const auto found = std::ranges::find_if(blocks, [&](const StarTable& block) {
    return is_same_name(block.name, name) && block.rows() != 0;
  });
  return found == blocks.end() ? nullptr : &*found;
}

const StarTable& table_of_classes(const std::vector<StarTable>& blocks) {
  const StarTable* table = block_named(blocks, "model_classes");
  if (table == nullptr)
    throw InvalidArgument(blocks.at(0).file + " is not a whole model.star: it lists no classes");
  // The file that RELION's class ranker writes has no general block.
  if (const StarTable* general = block_named(blocks, "model_general")) {
    const double stated = general->number(0, general->required("rlnNrClasses"));
    if (stated != static_cast<double>(table->rows())) {
      throw InvalidArgument(fmt::format("{} lists {} classes, but its rlnNrClasses is {}",
                                        table->file, table->rows(), stated));
    }
  }
  return *table;
}

/// For a resolution or an accuracy that it has not measured, RELION writes 999, 0 or `inf`.
double measure(const StarTable& table, std::size_t row, std::string_view label) {
  const auto column = table.column(label);
  if (!column) return ClassFacts::kUnknown;
  const std::string_view text = table.text(row, *column);
  if (text.ends_with("inf") || text.ends_with("nan")) return ClassFacts::kUnknown;
  const double value = table.number(row, *column);
  if (value <= 0 || value == 999) return ClassFacts::kUnknown;
  return value;
}

}  // namespace

ClassTable::ClassTable(const std::vector<StarTable>& blocks) {
  const StarTable& table = table_of_classes(blocks);
  const std::size_t share = table.required("rlnClassDistribution");
  const auto score = table.column("rlnClassScore");
  for (std::size_t row = 0; row < table.rows(); ++row) {
    classes.push_back({.share = table.number(row, share),
                       .resolution = measure(table, row, "rlnEstimatedResolution"),
                       .rotation_accuracy = measure(table, row, "rlnAccuracyRotations"),
                       .shift_accuracy = measure(table, row, "rlnAccuracyTranslationsAngst")});
    if (score) own_scores.push_back(table.number(row, *score));
  }
}

}  // namespace stoker::class2d
