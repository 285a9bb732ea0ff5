#include "text/sheet.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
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

/// Where a file has what the model needs.
struct Places {
  std::vector<std::size_t> features, targets;
};

std::vector<std::size_t> given_targets(const ColumnFinder& finder, const Reading& reading) {
  if (reading.target.empty()) finder.sheet.fail("say which column to predict, with --target");
  std::vector<std::size_t> places;
  for (const std::string& column : reading.targets()) {
    const std::size_t place = finder.place_of(column);
    // Bounds may be one column, of times that are all known.
    if (!reading.has_bounds && std::ranges::count(places, place) != 0)
      finder.sheet.fail(place, "the column is given to --target twice");
    places.push_back(place);
  }
  return places;
}

/// The columns that no option gives another use.
std::vector<std::size_t> remaining_columns(const ColumnFinder& finder, const Reading& reading) {
  const std::set<std::size_t> others = finder.places_of(reading.other_columns());
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < finder.sheet.width; ++place) {
    if (!others.contains(place) && !finder.is_unnamed_margin(place)) places.push_back(place);
  }
  return places;
}

Places choose_columns(const ColumnFinder& finder, const Reading& reading) {
  Places chosen;
  chosen.targets = given_targets(finder, reading);
  chosen.features = remaining_columns(finder, reading);
  if (chosen.features.empty() || chosen.features.size() > kMostFeatures)
    finder.sheet.fail(
        fmt::format("there are {} columns besides the target, and may be 1 to {}; are the cells "
                    "separated by commas, semicolons or tabs?",
                    chosen.features.size(), kMostFeatures));
  return chosen;
}

Places match_columns(const ColumnFinder& finder, const Reading& reading, const Model& model) {
  const Sheet& sheet = finder.sheet;
  const std::size_t count = model.features.size();
  std::vector<std::pair<std::size_t, std::string>> known_targets;
  if (model.columns) {
    known_targets = model.columns->more_targets;
    known_targets.emplace(known_targets.begin(), model.columns->target, model.columns->target_name);
  }
  Places matched;
  if (!sheet.header.empty() && !model.features[0].name.empty()) {
    for (const Feature& feature : model.features) {
      if (!finder.places.contains(feature.name))
        sheet.fail(fmt::format("the header lacks the model's feature {}", shown(feature.name)));
      matched.features.push_back(finder.places.at(feature.name));
    }
    for (const auto& [place, name] : known_targets) {
      if (finder.places.contains(name)) matched.targets.push_back(finder.places.at(name));
    }
  } else if (model.columns && sheet.width == model.columns->width) {
    matched.features = model.columns->features;
    for (const auto& [place, name] : known_targets) matched.targets.push_back(place);
  } else if (sheet.width == count && reading.base_margins.empty()) {
    matched.features.resize(count);
    std::iota(matched.features.begin(), matched.features.end(), 0);
  } else {
    matched.features = remaining_columns(finder, reading);
  }
  if (matched.features.size() != count)
    sheet.fail(
        fmt::format("the file has {} columns, and the model {} features; if one is the target, "
                    "name it with --target",
                    sheet.width, count));
  const std::size_t wanted =
      reading.target.empty() ? known_targets.size() : reading.targets().size();
  if (reading.needs_labels && (matched.targets.empty() || matched.targets.size() != wanted))
    matched.targets = given_targets(finder, reading);
  return matched;
}

FileColumns columns_to_keep(const Sheet& sheet, const Places& places) {
  const auto name_at = [&](std::size_t place) {
    return sheet.header.empty() ? "" : sheet.header[place];
  };
  FileColumns kept{sheet.width, places.targets[0], name_at(places.targets[0]), places.features};
  for (const std::size_t place : std::span(places.targets).subspan(1))
    kept.more_targets.emplace_back(place, name_at(place));
  return kept;
}

/// Moves what follows the features in each row of `data.values`: the labels, and then the weight
/// and the base margins.
void take_rows_apart(DataFile& data, std::size_t labels, std::size_t weights, std::size_t margins) {
  const std::size_t step = data.width + labels + weights + margins;
  data.rows = data.values.size() / step;
  for (std::size_t row = 0; step > data.width && row < data.rows; ++row) {
    const float *cells = &data.values[row * step], *next = cells + data.width;
    const auto take = [&](std::vector<float>& list, std::size_t count) {
      list.insert(list.end(), next, next + count);
      next += count;
    };
    take(data.labels, labels);
    take(data.weights, weights);
    take(data.base_margins, margins);
    std::memmove(&data.values[row * data.width], cells, data.width * sizeof(float));
  }
  data.values.resize(data.rows * data.width);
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
  const bool is_new = model.features.empty();
  const Places places =
      is_new ? choose_columns(finder, reading) : match_columns(finder, reading, model);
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
  const std::size_t labels = reading.needs_labels ? places.targets.size() : 0;
  for (std::size_t at = 0; at < labels; ++at) {
    // Only a lone target can be classes with names.
    columns.push_back(
        labels == 1
            ? column_at(places.targets[0], model.classes.are_numbers ? none : model.classes.names)
            : Column{places.targets[at], Content::numbers});
    columns.back().may_be_infinite = reading.has_bounds && at == 1;
  }
  const bool has_weights = !reading.weight.empty(),
             has_qids = reading.needs_labels && !reading.qid.empty();
  const std::size_t weight = has_weights ? finder.place_of(reading.weight) : 0;
  const std::size_t qid = has_qids ? finder.place_of(reading.qid) : 0;
  if (has_weights) columns.push_back({weight, Content::numbers});
  for (const std::string& column : reading.base_margins)
    columns.push_back({finder.place_of(column), Content::numbers});

  DataFile data;
  data.values = sheet->read(columns);
  data.width = places.features.size();
  data.label_columns = std::max<std::size_t>(labels, 1);
  const std::size_t margins = reading.base_margins.size();
  take_rows_apart(data, labels, has_weights ? 1 : 0, margins);
  for (std::size_t at = 0; at < data.base_margins.size(); ++at) {
    if (std::isnan(data.base_margins[at]))
      sheet->fail_cell(at / margins, finder.place_of(reading.base_margins[at % margins]),
                       "is a missing base margin");
  }
  if (has_qids) data.qid_runs = sheet->read_runs(qid);
  data.fail = [sheet, targets = places.targets, weight, qid](std::size_t row, DataFile::Field field,
                                                             std::string_view complaint) {
    const std::size_t other = field.use == DataFile::Use::weight ? weight : qid;
    sheet->fail_cell(row, field.use == DataFile::Use::label ? targets.at(field.column) : other,
                     complaint);
  };
  if (is_new) {
    model.features = features_from(*sheet, std::span(columns).first(data.width));
    model.classes = {std::move(columns[data.width].names)};
    model.columns = columns_to_keep(*sheet, places);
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

Gathered<std::vector<std::string>> all_texts(const std::vector<std::string>& own,
                                             const Communicator& ranks) {
  std::string bytes;
  std::vector<std::uint64_t> sizes;
  for (const std::string& name : own) {
    bytes += name;
    sizes.push_back(name.size());
  }
  const std::vector<char> all = ranks.all_gather(bytes).values;
  const auto all_sizes = ranks.all_gather(sizes);
  Gathered<std::vector<std::string>> texts{{}, all_sizes.counts};
  const char* next = all.data();
  for (const std::uint64_t size : all_sizes.values)
    texts.values.emplace_back(std::exchange(next, next + size), size);
  return texts;
}

std::vector<std::string> union_of(const std::vector<std::string>& own, const Communicator& ranks) {
  const std::vector<std::string> all = all_texts(own, ranks).values;
  const std::set<std::string> names(all.begin(), all.end());
  return {names.begin(), names.end()};
}

}  // namespace stoker::boost
