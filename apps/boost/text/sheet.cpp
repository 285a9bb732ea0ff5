#include "text/sheet.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <numeric>

#include "model/document.hpp"

namespace stoker::boost {
namespace {

/// Finds a sheet's columns by what a user calls them.
struct ColumnFinder {
  explicit ColumnFinder(const Sheet& its_sheet) : sheet(its_sheet) {
    for (std::size_t place = 0; place < sheet.header.size(); ++place) {
      places.emplace(sheet.header[place], place);
      if (!sheet.header[place].empty()) end_of_names = place + 1;
    }
  }

  /// A name counts before a number.
  [[nodiscard]] std::size_t place_of(const std::string& column) const {
    if (places.contains(column)) return places.at(column);
    if (as_index(column).value_or(sheet.width) < sheet.width) return *as_index(column);
    if (sheet.header.empty())
      sheet.fail(fmt::format(
          "there is no column {}; the file has no header, and {} columns that count from 0",
          shown(column), sheet.width));
    std::vector<std::string> names;
    for (std::size_t place = 0; place < std::min<std::size_t>(sheet.width, 40); ++place)
      names.push_back(shown(sheet.header[place]));
    sheet.fail(fmt::format("there is no column {}; the header has {}", shown(column),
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
    const auto& names = sheet.header;
    return !names.empty() && names[place].empty() && (place == 0 || place >= end_of_names);
  }

  const Sheet& sheet;
  std::map<std::string, std::size_t> places;
  std::size_t end_of_names = 0;  ///< one past the last column that has a name
};

FileColumns choose_columns(const Sheet& sheet, const Reading& reading) {
  const ColumnFinder finder(sheet);
  if (reading.target.empty()) sheet.fail("say which column to predict, with --target");
  FileColumns chosen{sheet.width, finder.place_of(reading.target)};
  if (!sheet.header.empty()) chosen.target_name = sheet.header[chosen.target];
  std::set<std::size_t> others = finder.places_of(reading.ignored);
  if (!reading.weight.empty()) others.insert(finder.place_of(reading.weight));
  for (std::size_t place = 0; place < chosen.width; ++place) {
    if (place != chosen.target && !others.contains(place) && !finder.is_unnamed_margin(place))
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
FileColumns match_columns(const Sheet& sheet, const Reading& reading, const Model& model) {
  const ColumnFinder finder(sheet);
  const std::size_t width = sheet.width, count = model.features.size();
  FileColumns matched{width, width};
  const std::string target_name = model.columns ? model.columns->target_name : "";
  if (!sheet.header.empty() && !model.features[0].name.empty()) {
    for (const Feature& feature : model.features) {
      if (!finder.places.contains(feature.name))
        sheet.fail(fmt::format("the header lacks the model's feature {}", shown(feature.name)));
      matched.features.push_back(finder.places.at(feature.name));
    }
    if (finder.places.contains(target_name)) matched.target = finder.places.at(target_name);
  } else if (model.columns && width == model.columns->width) {
    matched = *model.columns;
  } else if (width == count) {
    matched.features.resize(count);
    std::iota(matched.features.begin(), matched.features.end(), 0);
  } else if (!reading.target.empty()) {
    matched = choose_columns(sheet, reading);
  }
  if (matched.features.size() != count)
    sheet.fail(
        fmt::format("the file has {} columns, and the model {} features; if one is the target, "
                    "name it with --target",
                    width, count));
  if (matched.target == width && reading.needs_labels) {
    if (reading.target.empty()) sheet.fail("say which column to predict, with --target");
    matched.target = finder.place_of(reading.target);
  }
  return matched;
}

std::vector<Feature> features_from(const Sheet& sheet, std::span<Column> columns) {
  std::vector<Feature> features;
  for (Column& column : columns) {
    std::string name = sheet.header.empty() ? "" : sheet.header[column.place];
    if (name.empty() && !sheet.header.empty())
      sheet.fail(column.place,
                 "the column has no name; give it one, or leave it out with --ignore");
    features.push_back({std::move(name), column.content == Content::words ? "c" : "float",
                        std::move(column.names)});
  }
  return features;
}

}  // namespace

void Sheet::fail(std::string_view message) const {
  throw InvalidArgument(fmt::format("{}: {}", origin, message));
}

void Sheet::fail(std::size_t place, std::string_view message) const {
  const bool has_name = place < header.size() && !header[place].empty();
  throw InvalidArgument(fmt::format("{}, column {}{}: {}", origin, place,
                                    has_name ? " (" + shown(header[place]) + ")" : "", message));
}

DataFile read_sheet(const std::shared_ptr<const Sheet>& sheet, const Reading& reading,
                    Model& model) {
  const ColumnFinder finder(*sheet);
  const bool is_new = model.features.empty(), has_weights = !reading.weight.empty();
  const FileColumns places =
      is_new ? choose_columns(*sheet, reading) : match_columns(*sheet, reading, model);
  const std::set<std::size_t> as_words =
      is_new ? finder.places_of(reading.categorical) : std::set<std::size_t>();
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
      if (std::ranges::all_of(known->categories, is_utf8) && sheet->seems_text[place])
        columns.back().refuses_others = true;
      else
        columns.back() = {place, Content::numbers};
    }
  }
  if (reading.needs_labels)
    columns.push_back(
        column_at(places.target, model.classes.are_numbers ? none : model.classes.names));
  if (has_weights) columns.push_back({finder.place_of(reading.weight), Content::numbers});

  DataFile data;
  data.values = sheet->read(columns);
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
    sheet->fail_cell(row, field == DataFile::Field::label ? label : weight, complaint);
  };
  if (is_new) {
    model.features = features_from(*sheet, std::span(columns).first(data.width));
    model.classes = {std::move(columns[data.width].names)};
    model.columns = places;
  }
  return data;
}

std::string many_names_complaint() {
  return fmt::format("is one of over {} different names; leave the column out with --ignore",
                     kMostNames);
}

std::optional<std::size_t> as_index(std::string_view text) {
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(index)
                                                                  : std::nullopt;
}

std::vector<std::string> union_of(const std::vector<std::string>& own, const Communicator& ranks) {
  std::string bytes;
  std::vector<std::uint64_t> sizes;
  for (const std::string& name : own) {
    bytes += name;
    sizes.push_back(name.size());
  }
  const std::vector<char> all = ranks.all_gather(bytes).values;
  std::set<std::string> names;
  const char* next = all.data();
  for (const std::uint64_t size : ranks.all_gather(sizes).values)
    names.emplace(std::exchange(next, next + size), size);
  return {names.begin(), names.end()};
}

}  // namespace stoker::boost
