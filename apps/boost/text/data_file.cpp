#include "text/data_file.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <numeric>

#include "model/document.hpp"
#include "text/columns.hpp"

namespace stoker::boost {
namespace {

std::optional<std::size_t> as_index(std::string_view text) {
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(index)
                                                                  : std::nullopt;
}

/// A delimited file, and which of its columns are what.
struct Sheet {
  Sheet(std::shared_ptr<const SourceFile> its_file, Reading its_reading,
        const std::vector<std::string>& expected_names)
      : file(std::move(its_file)),
        reading(std::move(its_reading)),
        dialect(*file, reading.hints, expected_names),
        reader(*file, dialect, reading.hints, reading.ranks, reading.threads) {
    for (std::size_t place = 0; place < dialect.header.size(); ++place) {
      places.emplace(dialect.header[place], place);
      if (!dialect.header[place].empty()) end_of_names = place + 1;
    }
  }

  [[noreturn]] void fail(std::string_view message) const { file->fail(dialect.start, "", message); }

  /// A name counts before a number.
  [[nodiscard]] std::size_t place_of(const std::string& column) const {
    if (places.contains(column)) return places.at(column);
    if (as_index(column).value_or(dialect.width) < dialect.width) return *as_index(column);
    if (dialect.header.empty())
      fail(fmt::format(
          "there is no column {}; the file has no header, and {} columns that count from 0",
          shown(column), dialect.width));
    std::vector<std::string> names;
    for (std::size_t place = 0; place < std::min<std::size_t>(dialect.width, 40); ++place)
      names.push_back(shown(dialect.header[place]));
    fail(fmt::format("there is no column {}; the header has {}", shown(column),
                     fmt::join(names, ", ")));
  }

  [[nodiscard]] std::set<std::size_t> places_of(const std::vector<std::string>& columns) const {
    std::set<std::size_t> found;
    for (const std::string& column : columns) found.insert(place_of(column));
    return found;
  }

  /// pandas and R write their row numbers first, with no name, and spreadsheets leave empty columns
  /// last.
  [[nodiscard]] bool is_unnamed_margin(std::size_t place) const {
    const auto& names = dialect.header;
    return !names.empty() && names[place].empty() && (place == 0 || place >= end_of_names);
  }

  std::shared_ptr<const SourceFile> file;
  Reading reading;
  Dialect dialect;
  ColumnReader reader;
  std::map<std::string, std::size_t> places;
  std::size_t end_of_names = 0;  ///< one past the last column that has a name
};

std::vector<std::string> names_to_expect(const Reading& reading, const Model& model) {
  std::vector<std::string> names;
  for (const Feature& feature : model.features) {
    if (!feature.name.empty()) names.push_back(feature.name);
  }
  if (names.empty() && !reading.target.empty() && !as_index(reading.target))
    names.push_back(reading.target);
  return names;
}

FileColumns choose_columns(const Sheet& sheet) {
  const Reading& reading = sheet.reading;
  if (reading.target.empty()) sheet.fail("say which column to predict, with --target");
  FileColumns chosen{sheet.dialect.width, sheet.place_of(reading.target)};
  if (!sheet.dialect.header.empty()) chosen.target_name = sheet.dialect.header[chosen.target];
  std::set<std::size_t> others = sheet.places_of(reading.ignored);
  if (!reading.weight.empty()) others.insert(sheet.place_of(reading.weight));
  for (std::size_t place = 0; place < chosen.width; ++place) {
    if (place != chosen.target && !others.contains(place) && !sheet.is_unnamed_margin(place))
      chosen.features.push_back(place);
  }
  if (chosen.features.empty() || chosen.features.size() > kMostFeatures)
    sheet.fail(
        fmt::format("there are {} columns besides the target, and may be 1 to {}; are the cells "
                    "separated by commas, semicolons or tabs?",
                    chosen.features.size(), kMostFeatures));
  return chosen;
}

/// A target at `width` is not there.
FileColumns match_columns(const Sheet& sheet, const Model& model) {
  const std::size_t width = sheet.dialect.width, count = model.features.size();
  FileColumns matched{width, width};
  const std::string target_name = model.columns ? model.columns->target_name : "";
  if (!sheet.dialect.header.empty() && !model.features[0].name.empty()) {
    for (const Feature& feature : model.features) {
      if (!sheet.places.contains(feature.name))
        sheet.fail(fmt::format("the header lacks the model's feature {}", shown(feature.name)));
      matched.features.push_back(sheet.places.at(feature.name));
    }
    if (sheet.places.contains(target_name)) matched.target = sheet.places.at(target_name);
  } else if (model.columns && width == model.columns->width) {
    matched = *model.columns;
  } else if (width == count) {
    matched.features.resize(count);
    std::iota(matched.features.begin(), matched.features.end(), 0);
  } else if (!sheet.reading.target.empty()) {
    matched = choose_columns(sheet);
  }
  if (matched.features.size() != count)
    sheet.fail(
        fmt::format("the file has {} columns, and the model {} features; if one is the target, "
                    "name it with --target",
                    width, count));
  if (matched.target == width && sheet.reading.needs_labels) {
    if (sheet.reading.target.empty()) sheet.fail("say which column to predict, with --target");
    matched.target = sheet.place_of(sheet.reading.target);
  }
  return matched;
}

std::vector<Feature> features_from(const Sheet& sheet, std::span<Column> columns) {
  std::vector<Feature> features;
  for (Column& column : columns) {
    std::string name = sheet.dialect.header.empty() ? "" : sheet.dialect.header[column.place];
    if (name.empty() && !sheet.dialect.header.empty())
      sheet.file->fail(sheet.dialect.start, std::to_string(column.place),
                       "the column has no name; give it one, or leave it out with --ignore");
    features.push_back({std::move(name), column.content == Content::words ? "c" : "float",
                        std::move(column.names)});
  }
  return features;
}

DataFile read_sheet(const std::shared_ptr<const Sheet>& sheet, Model& model) {
  const Reading& reading = sheet->reading;
  const bool is_new = model.features.empty(), has_weights = !reading.weight.empty();
  const FileColumns places = is_new ? choose_columns(*sheet) : match_columns(*sheet, model);
  const std::set<std::size_t> as_words =
      is_new ? sheet->places_of(reading.categorical) : std::set<std::size_t>();
  const auto column_at = [&](std::size_t place, const std::vector<std::string>& names) {
    if (as_words.contains(place) || !names.empty()) return Column{place, Content::words, names};
    return Column{place, is_new ? Content::either : Content::numbers};
  };
  const std::vector<std::string> none;
  std::vector<Column> columns;
  for (const std::size_t place : places.features) {
    const Feature* known = is_new ? nullptr : &model.features[columns.size()];
    columns.push_back(column_at(place, known == nullptr ? none : known->categories));
    // Names that XGBoost may have cut serve only if they all match. Otherwise the file must have
    // codes.
    if (known != nullptr && known->may_have_cut_names) {
      if (std::ranges::all_of(known->categories, is_utf8) && sheet->dialect.seems_text[place])
        columns.back().refuses_others = true;
      else
        columns.back() = {place, Content::numbers};
    }
  }
  if (reading.needs_labels)
    columns.push_back(
        column_at(places.target, model.classes.are_numbers ? none : model.classes.names));
  if (has_weights) columns.push_back({sheet->place_of(reading.weight), Content::numbers});

  DataFile data;
  data.values = sheet->reader.read(columns);
  data.width = places.features.size();
  data.rows = data.values.size() / columns.size();
  for (std::size_t row = 0; columns.size() > data.width && row < data.rows; ++row) {
    const float* cells = &data.values[row * columns.size()];
    if (reading.needs_labels) data.labels.push_back(cells[data.width]);
    if (has_weights) data.weights.push_back(cells[columns.size() - 1]);
    std::memmove(&data.values[row * data.width], cells, data.width * sizeof(float));
  }
  data.values.resize(data.rows * data.width);
  data.fail = [sheet, label = places.target, weight = columns.back().place](
                  std::size_t row, DataFile::Field field, std::string_view complaint) {
    sheet->reader.fail(row, field == DataFile::Field::label ? label : weight, complaint);
  };
  if (is_new) {
    model.features = features_from(*sheet, std::span(columns).first(data.width));
    model.classes = {std::move(columns[data.width].names)};
    model.columns = places;
  }
  return data;
}

}  // namespace

DataFile read_data(const std::filesystem::path& path, const Reading& reading, Model& model) {
  const Span span("read data");
  const auto file = std::make_shared<const SourceFile>(path);
  if (reading.hints.separator == 0 && is_libsvm(file->text))
    return read_libsvm(file, reading, model);
  Reading informed = reading;
  auto& known = informed.hints.known_words;
  for (const Feature& feature : model.features)
    known.insert(feature.categories.begin(), feature.categories.end());
  known.insert(model.classes.names.begin(), model.classes.names.end());
  return read_sheet(
      std::make_shared<const Sheet>(file, std::move(informed), names_to_expect(reading, model)),
      model);
}

}  // namespace stoker::boost
