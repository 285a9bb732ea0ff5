#include "text/data_file.hpp"

#include "parquet/sheet.hpp"
#include "text/columns.hpp"

namespace stoker::boost {
namespace {

std::vector<std::string> names_to_expect(const Reading& reading, const Model& model) {
  std::vector<std::string> names;
  for (const Feature& feature : model.features) {
    if (!feature.name.empty()) names.push_back(feature.name);
  }
  if (names.empty() && !reading.target.empty() && !as_index(reading.target))
    names.push_back(reading.target);
  return names;
}

/// Those of the options and of the model.
std::set<std::string> names_in_use(const Reading& reading, const Model& model) {
  const std::vector<std::string> others = reading.other_columns();
  std::set<std::string> names(others.begin(), others.end());
  names.insert(reading.categorical.begin(), reading.categorical.end());
  for (const Feature& feature : model.features) names.insert(feature.name);
  if (!model.columns) return names;
  names.insert(model.columns->target_name);
  for (const auto& [place, name] : model.columns->more_targets) names.insert(name);
  return names;
}

}  // namespace

std::vector<std::string> Reading::targets() const {
  std::vector<std::string> all = more_targets;
  if (!target.empty()) all.insert(all.begin(), target);
  return all;
}

std::vector<std::string> Reading::other_columns() const {
  std::vector<std::string> all = targets();
  all.insert(all.end(), ignored.begin(), ignored.end());
  all.insert(all.end(), base_margins.begin(), base_margins.end());
  if (!weight.empty()) all.push_back(weight);
  if (!qid.empty()) all.push_back(qid);
  return all;
}

void add_run(std::vector<TextRun>& runs, std::string_view text, std::size_t rows) {
  if (runs.empty() || runs.back().text != text) runs.push_back({std::string(text), 0});
  runs.back().rows += rows;
}

std::vector<TextRun> joined_runs(const std::vector<std::vector<TextRun>>& pieces) {
  std::vector<TextRun> runs;
  for (const std::vector<TextRun>& piece : pieces) {
    for (const TextRun& run : piece) add_run(runs, run.text, run.rows);
  }
  return runs;
}

DataFile read_data(const std::filesystem::path& path, const Reading& reading, Model& model) {
  const Span span("read data");
  FileBytes bytes(path);
  if (is_parquet(bytes.view()))
    return read_sheet(
        open_parquet(path.string(), std::move(bytes), reading, names_in_use(reading, model)),
        reading, model);
  const auto file = std::make_shared<const SourceFile>(path.string(), std::move(bytes));
  if (reading.hints.separator == 0 && is_libsvm(file->text))
    return read_libsvm(file, reading, model);
  Reading informed = reading;
  auto& known = informed.hints.known_words;
  for (const Feature& feature : model.features)
    known.insert(feature.categories.begin(), feature.categories.end());
  known.insert(model.classes.names.begin(), model.classes.names.end());
  return read_sheet(open_delimited(file, std::move(informed), names_to_expect(reading, model)),
                    reading, model);
}

}  // namespace stoker::boost
