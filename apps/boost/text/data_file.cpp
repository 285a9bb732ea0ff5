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
  std::set<std::string> names{reading.target, reading.weight};
  for (const auto* list : {&reading.categorical, &reading.ignored})
    names.insert(list->begin(), list->end());
  for (const Feature& feature : model.features) names.insert(feature.name);
  if (model.columns) names.insert(model.columns->target_name);
  return names;
}

}  // namespace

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
